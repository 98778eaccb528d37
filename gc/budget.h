// The time that a step may take.
#pragma once

#include "objects/base.h"

struct budget {
    uint64_t deadline;  // 0 if there is none
    uint64_t last_look; // at the clock
    unsigned stride;    // ticks between looks
    unsigned ticks;     // since the last look
    bool hurried;       // the cycle is falling behind the program
    bool minimal;       // the step was given no time, and does the least it can
};

static inline bool budget_is_spent(const struct budget *budget) {
    return budget->deadline && clock_now() >= budget->deadline;
}

static inline uint64_t budget_left(const struct budget *budget) {
    if (!budget->deadline) {
        return UINT64_MAX;
    }
    uint64_t now = clock_now();
    return budget->deadline > now ? budget->deadline - now : 0;
}

// How many ticks there are until the next look at the clock; at least one.
static inline unsigned budget_free_ticks(const struct budget *budget) {
    if (!budget->deadline) {
        return UINT32_MAX;
    }
    return budget->stride > budget->ticks ? budget->stride - budget->ticks : 1;
}

// The same as budget_is_spent, for pieces of work that may cost less than a look at the clock, or
// much more. It looks less often only while the pieces prove to be quick.
static inline bool budget_tick_many(struct budget *budget, unsigned ticks) {
    enum { QUICK = 2 * MICROSECOND, LONGEST_STRIDE = 64 };
    if (!budget->deadline || (budget->ticks += ticks) < budget->stride) {
        return false;
    }
    uint64_t now = clock_now();
    bool quick = now - budget->last_look < QUICK;
    budget->stride = quick ? (unsigned)size_min(2 * budget->stride + 1, LONGEST_STRIDE) : 0;
    budget->ticks = 0;
    budget->last_look = now;
    return now >= budget->deadline;
}

static inline bool budget_tick(struct budget *budget) {
    return budget_tick_many(budget, 1);
}
