// Random operations on a graph of objects, checked against a naive model of reachability.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct model_options {
    uint64_t seed;
    size_t operations;
    size_t population;  // the most objects that exist at once
    bool steps;         // run steps of random length between operations
    bool skips_barrier; // store references the wrong way
};

// Returns NULL, or what first went wrong. Several threads may each run one.
const char *graph_model_run(struct model_options options);
// Runs one on each of several threads, beside a heap big enough for parallel marking.
const char *graph_model_run_threads(struct model_options options, size_t thread_count);
