// Draws the heap's address space for a page.
#pragma once

#include "memory.h"

extern const char MAP_STYLE[];

// At most 32,768 squares, however big the heap is.
void map_write(const struct memory *memory, FILE *stream);
