// Calls: the slowest mallocs and frees, in nanoseconds, while a heap grows, turns over and goes.
#include "figures.h"
#include "worker.h"

struct timings {
    float *values;
    size_t count;
};

static int timing_order(const void *a, const void *b) {
    return (*(const float *)a > *(const float *)b) - (*(const float *)a < *(const float *)b);
}

static void timings_print(struct timings timings, const char *name) {
    qsort(timings.values, timings.count, sizeof *timings.values, timing_order);
    figure_print(timings.values[timings.count * 99 / 100], "%s, 99th percentile", name);
    figure_print(timings.values[timings.count * 9999 / 10000], "%s, 99.99th percentile", name);
    figure_print(timings.values[timings.count - 1], "%s, slowest", name);
}

static uint64_t tails_work(struct worker worker) {
    size_t count = worker.params->blocks;
    void **table = scratch_map(count, sizeof *table);
    struct timings mallocs = {.values = scratch_map(count + worker.ops, sizeof(float))};
    struct timings frees = {.values = scratch_map(count + worker.ops, sizeof(float))};
    for (size_t step = 0; step < 2 * count + worker.ops; step++) {
        uint64_t bits = random_next(&worker.random);
        bool grows = step < count, goes = step >= count + worker.ops;
        void **slot = &table[grows  ? step
                             : goes ? step - count - worker.ops
                                    : random_scale(bits, count)];
        if (!grows) {
            double start = nanoseconds();
            block_destroy(&worker, *slot);
            frees.values[frees.count++] = (float)(nanoseconds() - start);
        }
        // With the first write, or an allocator that leaves the page fault to it would seem fast.
        if (!goes) {
            double start = nanoseconds();
            *slot = block_create(&worker, bits);
            mallocs.values[mallocs.count++] = (float)(nanoseconds() - start);
        }
    }
    timings_print(mallocs, "one malloc");
    timings_print(frees, "one free");
    return worker.balance;
}

void tails_run(const struct params *params) {
    struct params alone = *params;
    alone.threads = 1;
    workers_run(&alone, tails_work, NULL);
}
