// libunwind, which is loaded only to profile, and kept from disturbing the program.
#pragma once

#include "allocator/base.h"

// Allocates. Returns 0, ENOENT or ENOMEM.
int libunwind_load(void);

// The return addresses of the calling thread, innermost first. libunwind remembers the frame at
// each address, and cannot be made to forget a plugin; `afresh` does without that, slowly.
size_t libunwind_backtrace(uintptr_t *frames, size_t room, bool afresh);

enum frame_kind {
    FRAME_UNUSUAL, // only libunwind can step over it
    FRAME_OUTERMOST,
    FRAME_FROM_SP,
    FRAME_FROM_BP,
};

// How to get from a frame to its caller's. The return address lies just below the frame's end.
struct frame_rule {
    enum frame_kind kind;
    size_t end;      // in words above the register that the kind names
    size_t bp_saved; // in words below the end; 0 if the register is left alone
};

// Whether libunwind_learn works here. It may come to after the first backtrace.
bool libunwind_can_teach(void);
// The rule for the frame that this return address lies in.
struct frame_rule libunwind_learn(uintptr_t address);
