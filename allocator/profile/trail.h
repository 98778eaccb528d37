// The quick way up a stack. libunwind is asked once for the rule of each return address, and one
// allocation's stack is mostly that of the last: only the frames that differ are stepped through,
// and the others are just compared.
#pragma once

#include "store.h"
#include "unwinder.h"

#define TRAIL_ROOM 256

// The last stack. It fills the ends of the arrays, innermost frame first.
struct trail {
    size_t depth;
    bool is_whole;   // it ends at the outermost frame
    size_t overlaps; // of modules, when it was taken
    struct trail_step {
        struct frame frame;
        uintptr_t bp_slot; // where the frame inside it saved `bp`; 0 if that need not be compared
        bool needs_bp;     // to find this frame's end, or an outer one's
        uint64_t hash;     // of this frame and all the outer ones
    } steps[TRAIL_ROOM];
    uintptr_t shown[TRAIL_ROOM];
    // The frames that are new, while they are found. Here `bp_slot` is where each itself saved
    // `bp`.
    struct trail_step fresh[STACK_DEPTH];
};

bool trail_prepare(void);
// Returns false, and leaves the trace empty, if the stack has a frame for which there is no rule.
bool trail_follow(struct trail *trail, const struct frame *innermost, struct trace *trace);

// A polynomial, so that the hash of the innermost frames can be cut out of that of a deeper stack.
#define TRACE_HASH_BASE 0xd1342543de82ef95

INLINE uint64_t trace_hash_extend(uint64_t outer_hash, uintptr_t shown) {
    return outer_hash * TRACE_HASH_BASE + hash_add(0, shown);
}
