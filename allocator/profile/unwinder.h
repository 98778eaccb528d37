// Takes stacks with libunwind, which is loaded only for that.
#pragma once

#include "allocator/base.h"

#define STACK_DEPTH 64
// Room for Binned's own frames, which are cut off.
#define OWN_DEPTH 12

struct trace {
    const uintptr_t *frames; // return addresses as profiles show them, innermost first
    size_t depth;            // at least 1: an unknown stack is one frame of 0
    uintptr_t room[STACK_DEPTH + OWN_DEPTH];
};

// Allocates. With `sees_every_block`, the caller promises to trace every allocation.
bool unwinder_load(bool sees_every_block);
// After a time in which nothing was traced.
void unwinder_catch_up(void);
// Call with no lock held.
void unwinder_trace(struct trace *trace);

// Around a fork, while there are other threads.
void unwinder_pause(void);
void unwinder_resume(bool in_child);
