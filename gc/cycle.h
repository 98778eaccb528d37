// A cycle, as a series of phases that can each stop when the budget is spent and go on later.
// All of it runs with the world stopped.
#pragma once

#include "gc/budget.h"
#include "objects/chunk.h"

#include <binned/objects/collect.h>

// How far a pass over chunks has come.
struct progress {
    size_t chunk; // an index in the object array
    size_t slot;
};

struct cycle {
    bnd_phase phase;
    bool full;                // whether it looks at old objects too
    uint64_t full_count;      // how many full cycles have started; not reset by a shutdown
    struct progress progress; // zeroed before each phase
    struct budget *budget;    // of the step that is running
    size_t rescanned_slots;   // in scopes and callbacks, which every cycle must look at
    size_t sparse_chunks;     // that its sweep has seen
    ptrdiff_t backlog;        // about how many bytes are marked and deferred
    uint64_t freed_before;    // stats.bytes_freed when it began
    bnd_gc_stats stats;       // the totals; the rest is filled in on request
};

extern HIDDEN struct cycle cycle;

void cycle_begin(bool full);
// Returns true if the cycle has ended.
bool cycle_advance(struct budget *budget);
// Ends the present cycle, if there is one.
void cycle_finish(void);
// Runs a full cycle after the present one.
void cycle_run_full(void);

// Calls `visit` for each condemned chunk from cycle.progress on. Returns false if the budget ran
// out first.
bool cycle_visit_chunks(struct budget *budget, void (*visit)(struct chunk *chunk));
