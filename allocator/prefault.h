// Puts memory under fresh pages before the program faults on each: huge pages in a big heap, and
// otherwise small ones by the batch. Only for memory that is known, or seen, to get filled.
#pragma once

#include "span.h"

struct prefault {
    struct range small; // to populate; may overlap `huge`
    struct range huge;  // whole huge pages; the last may reach beyond what was asked for
};

// The next three need the lock of the span heap's shard.

// Remembers a block, to see later whether the program filled it.
void prefault_witness(size_t shard, struct range block);
// The start of a new block that the program will likely fill; often none of it.
struct range prefault_dense_part(size_t shard, struct range block);
// For `dense`, with free memory behind it up to `room_end`. Often empty.
struct prefault prefault_plan(struct range dense, uintptr_t room_end);

// The caller holds all of the plan. Returns true if `plan.huge` is now zero.
bool prefault_run(struct prefault plan);
