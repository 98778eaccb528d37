// The key=value parameters of the workloads.
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum mix { MIX_LOG, MIX_UNIFORM, MIX_SMALL, MIX_POWERS, MIX_HEADERS };
enum order { ORDER_FIFO, ORDER_LIFO, ORDER_RANDOM };

// Each workload uses a few of these.
struct params {
    size_t seed;      // of every random choice
    size_t ops;       // the amount of work, over all threads: mostly a number of allocations
    size_t threads;   // that run at once
    size_t blocks;    // live at a time, in each thread
    size_t min;       // the smallest size
    size_t max;       // the largest size
    size_t mix;       // an enum mix: how sizes are spread between the two
    size_t order;     // an enum order: in which a batch is freed
    size_t stride;    // bytes between writes to a block
    size_t lifetime;  // allocations that a thread makes before it exits
    size_t growth;    // percent by which a buffer grows
    size_t step;      // bytes by which it grows besides
    size_t touches;   // places in a block that are used
    size_t heap;      // live bytes at the height of the work
    size_t rounds;    // times that the heap is filled or turned over
    size_t rate;      // allocations a second during the wait
    size_t stop;      // 1 to raise SIGSTOP after the wait, for the comparison to measure
    size_t level;     // of the compiler's optimisation
    double wait;      // seconds between the work and the measurement
    double survivors; // percent of the blocks that are never freed
    double scale;     // multiplies `ops`
};

// Whether the space-separated `settings` give a value to the key of `setting`.
bool params_mention(const char *settings, const char *setting);

// Both exit with a message unless each setting is a known key with a value in its range.
void params_set(struct params *params, const char *setting);
void params_set_all(struct params *params, const char *settings);
