// Decides when free memory goes back to the OS.
#pragma once

#include "lock.h"

// Decay moves in steps of this length.
#define EPOCH_MS 100

struct release_news {
    uint64_t time;    // in milliseconds; 0 while the heap is too small to need a clock
    bool heap_shrank; // memory past the allowance was just released
};

// Called from every slow path, with no lock held.
struct release_news release_tend(void);
// Releases up to about `bytes` of what is past the allowance. Returns true if more is due.
bool release_step(size_t bytes);
// Says whether the frees that just left pages idle were spread over many pools.
void release_note_scattered(bool scattered);
// Whether memory has lately been released, and not wanted back.
bool release_is_under_way(void);
// Drops the allowance that refaults have earned.
void release_forget(void);
// Everything but other threads' caches. Returns the bytes released.
size_t release_everything(void);
void release_visit_locks(lock_visitor *visit);
