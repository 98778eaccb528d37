// What operator new does when the heap has no memory, which takes the program's C++ library.
#pragma once

#include <stdbool.h>

// The form of new that ours hides, which knows new_handler and bad_alloc; NULL if there is none.
// `found` keeps the answer, since looking takes the loader's lock.
void *new_hidden_form(void *_Atomic *found, const char *name);

// For a program that is linked to the shim and holds the C++ library statically, so that nothing is
// hidden. The first returns false if there is no new_handler.
bool new_call_handler(void);
__attribute__((noreturn)) void new_throw_bad_alloc(void);
