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

// Its parts, for a program that has other threads and blocks of its own.

// One thread's round, from the plan's seed. Also for the child of a fork.
void model_act(struct model_plan plan);
// These need the other threads stopped. The first returns the bytes of the table's blocks.
size_t model_check(void);
// Makes every page of them resident.
void model_touch(void);
void model_empty(void);
