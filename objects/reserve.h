// Memory for a big heap to grow into. The OS takes microseconds over each new page and up to
// milliseconds over a huge one, so another thread touches them before the program needs them.
#pragma once

#include "objects/base.h"

// These two need LOCK_CHUNKS, or the world stopped.
// Counts a chunk of one unit. Returns a unit for it if the heap is at its peak and one is ready.
char *reserve_chunk_begin(void *owner);
void reserve_chunk_end(void);

// Whether the heap has grown lately, and the reserve should be filled.
bool reserve_is_low(void);
// Call when a thread has been asked to do so, or none can be.
void reserve_order_taken(void);
// Adds one unit. Returns false if no more is wanted, or memory ran out. Any thread may call it.
bool reserve_add(void);
// Gives all back.
void reserve_empty(void);
// Call when a cycle begins.
void reserve_review(void);
