// When a cycle is due, which kind, and how long a step must take for memory to stay bounded.
#pragma once

#include "objects/base.h"

#include <binned/objects/collect.h>

// Call for every step, from any thread. Cycles that no allocation asks for are timed in steps.
void pacing_step_count(void);

// The rest needs the world stopped.

// Bytes since the last pause. Call it before pacing_pause_begin.
size_t pacing_allocated(void);
// Returns the nanoseconds to add to the step's budget.
uint64_t pacing_pause_begin(void);
void pacing_pause_end(void);
// Whether the program is on course to outgrow what a full cycle should need.
bool pacing_is_hurried(void);
// 0 if none is.
bnd_cycle_kind pacing_cycle_due(void);
void pacing_cycle_begin(void);
void pacing_cycle_end(void);
void pacing_reset(void);

// A guard is enough for this one.
size_t pacing_ceiling(void);
