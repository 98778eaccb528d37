// Random operations on a table of blocks, checked against a shadow of what each must hold.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct model_plan {
    uint64_t seed;
    size_t threads; // they share the table, so blocks are freed on other threads
    size_t rounds;  // each starts new threads, and ends with a check of the whole heap
    size_t steps;   // of each thread in a round
    size_t largest; // block size
    bool may_fail;  // a limit is set
};

// Aborts at the first disagreement. Returns how many allocations failed.
size_t model_run(struct model_plan plan);
