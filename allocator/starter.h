// The first few small blocks of a process come from a static area, by bumping a pointer. Starting
// the heap costs a short-lived program a fifth of its time, and many never need more than this.
#pragma once

#include "base.h"

// NULL once the area is used up, the heap has started, or there are threads.
void *starter_allocate(size_t size_class);
// The class of a block from here, or CLASS_NONE for any address outside the area. Stops the
// program for one inside that is not a live block.
size_t starter_class_of(const void *block);
// The memory is not used again.
void starter_free(void *block);
// Charges the used part to the footprint.
void starter_close(void);
size_t starter_charged(void);
extern HIDDEN _Atomic size_t starter_bytes_in_use;
