// One thread's share of a speed workload.
#pragma once

#include "harness.h"
#include "sizes.h"
#include "tools/bench/random.h"

// Passed and returned by value, so that a timed loop can keep it in registers.
struct worker {
    const struct params *params;
    const struct sizes *sizes;
    void *shared;     // what the workload gave workers_run
    size_t index;     // among the workers
    size_t ops;       // its share of params->ops
    size_t stride;    // params->stride
    uint64_t random;  // the generator's state
    uint64_t balance; // the tags it wrote to blocks, less those it read back
};

// Runs params->threads workers, a single one on the calling thread. Each returns its balance;
// exits with a message unless these cancel out, which means that a block was overwritten.
void workers_run(const struct params *params, uint64_t (*work)(struct worker), void *shared);

// Allocates a block whose size the random `bits` choose, and writes to its first word, its last
// byte and every stride between.
static inline void *block_create(struct worker *worker, uint64_t bits) {
    size_t size = sizes_pick(worker->sizes, bits);
    char *block = (char *)allocation_check(malloc(size));
    *(uint64_t *)block = bits;
    worker->balance += bits;
    for (size_t offset = worker->stride; offset < size; offset += worker->stride) {
        block[offset] = 1;
    }
    block[size - 1] = 1;
    return block;
}

// Reads the block first, as a destructor would.
static inline void block_destroy(struct worker *worker, void *block) {
    worker->balance -= *(uint64_t *)block;
    free(block);
}

static inline void table_fill(struct worker *worker, void **table, size_t count) {
    for (size_t i = 0; i < count; i++) {
        table[i] = block_create(worker, random_next(&worker->random));
    }
}

static inline void table_replace(struct worker *worker, void **table, size_t count, size_t times) {
    for (size_t i = 0; i < times; i++) {
        uint64_t bits = random_next(&worker->random);
        void **slot = &table[random_scale(bits, count)];
        block_destroy(worker, *slot);
        *slot = block_create(worker, bits);
    }
}

static inline void table_destroy(struct worker *worker, void **table, size_t count) {
    for (size_t i = 0; i < count; i++) {
        block_destroy(worker, table[i]);
    }
}
