// Speed: blocks from calloc replace each other at random, and are used as arrays of counters.
#include "speed.h"
#include "worker.h"

// A counter that did not start at zero upsets the balance.
static void counters_use_few(struct worker *worker, unsigned char *counters, size_t size) {
    size_t touches = worker->params->touches < size ? worker->params->touches : size;
    // One place in each equal part of the block, so that none is used twice.
    size_t part = size / touches;
    for (size_t i = 0; i < touches; i++) {
        worker->balance += counters[i * part + random_below(&worker->random, part)]++;
    }
}

static void counters_use_all(struct worker *worker, unsigned char *counters, size_t size) {
    uint64_t found = 0;
    for (size_t offset = 0, stride = worker->stride; offset < size; offset += stride) {
        found += counters[offset]++;
    }
    worker->balance += found;
}

static uint64_t zeroed_work(struct worker worker,
                            void (*use)(struct worker *, unsigned char *, size_t)) {
    size_t count = worker.params->blocks;
    void **table = scratch_map(count, sizeof *table);
    for (size_t done = 0; done < worker.ops; done++) {
        uint64_t bits = random_next(&worker.random);
        size_t size = sizes_pick(worker.sizes, bits);
        void **slot = &table[random_scale(bits, count)];
        free(*slot);
        *slot = allocation_check(calloc(size, 1));
        use(&worker, *slot, size);
    }
    for (size_t i = 0; i < count; i++) {
        free(table[i]);
    }
    return worker.balance;
}

static uint64_t sparse_work(struct worker worker) {
    return zeroed_work(worker, counters_use_few);
}

static uint64_t full_work(struct worker worker) {
    return zeroed_work(worker, counters_use_all);
}

void zeroed_sparse_run(const struct params *params) {
    workers_run(params, sparse_work, NULL);
}

void zeroed_full_run(const struct params *params) {
    workers_run(params, full_work, NULL);
}
