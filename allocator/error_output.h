// Knows whether descriptor 2 is still where messages belong. A program may close it, and open a
// file of its own under that number.
#pragma once

#include <stdbool.h>

// Notes what stderr is now.
void error_output_remember(void);
// Whether a descriptor leads to what stderr was then.
bool error_output_is_original(int descriptor);
// False if it is closed, or if a sandbox will not say what it is.
bool error_output_is_visible(void);
// 2, or -1 if that may now hold the program's data.
int error_output_descriptor(void);
