// A table of blocks that knows how many bytes were requested, and the measurement of waste.
#pragma once

#include "params.h"

#include <stdint.h>

struct ledger {
    size_t **blocks; // each starts with its own size
    size_t count;
    size_t capacity;
    size_t bytes;    // requested for the blocks in the table
    size_t kept;     // requested for those that left the table without being freed
    uint64_t random; // the generator's state
};

// With room for `bytes` in blocks of `mean_size`, and some to spare.
struct ledger ledger_create(size_t bytes, double mean_size, uint64_t random);

// Allocates a block and writes all of it.
void ledger_add(struct ledger *ledger, size_t size);

// Takes a block out of the table. The last one moves to its place.
size_t *ledger_take(struct ledger *ledger, size_t index);

// Frees blocks chosen at random until at most `bytes` are left.
void ledger_evict(struct ledger *ledger, size_t bytes);

// Empties the table in params->order, leaving params->survivors percent of the blocks allocated.
void ledger_unload(struct ledger *ledger, const struct params *params);

// Allocates lightly for params->wait seconds, then prints WASTE_REPORT.
void waste_report(const struct params *params, size_t live);
