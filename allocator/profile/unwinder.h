// Takes stacks.
#pragma once

#include "allocator/base.h"

#define STACK_DEPTH 64
// Room for Binned's own frames, which are cut off.
#define OWN_DEPTH 12

struct trace {
    size_t depth;  // at least 1: an unknown stack is one frame of 0
    uint64_t hash; // of the frames
    uintptr_t
        frames[STACK_DEPTH + OWN_DEPTH]; // return addresses as profiles show them, innermost first
};

// A function's registers, as they are when a call returns to it.
struct frame {
    uintptr_t address;
    uintptr_t sp;
    uintptr_t bp;
};

// That of the present function's caller. Only x86-64 makes use of it.
#define CALLER_FRAME()                                                          \
    ((struct frame){(uintptr_t)__builtin_return_address(0),                     \
                    (uintptr_t)__builtin_frame_address(0) + 2 * sizeof(void *), \
                    *(uintptr_t *)__builtin_frame_address(0)})

// Allocates. With `sees_every_block`, the caller promises to trace every allocation.
// Returns 0, ENOENT or ENOMEM.
int unwinder_load(bool sees_every_block);
// After a time in which nothing was traced.
void unwinder_catch_up(void);
// Call with no lock held.
void unwinder_trace(struct trace *trace, const struct frame *from);

// Around a fork, while there are other threads.
void unwinder_pause(void);
void unwinder_resume(bool in_child);
