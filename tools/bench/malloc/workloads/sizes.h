// Block sizes drawn from a mix.
#pragma once

#include "params.h"

#include <stdint.h>

// Small enough to stay in the first-level cache beside the allocator's own data.
enum { SIZES_COUNT = 1024 };

// A sample of the mix, for timed loops.
struct sizes {
    uint32_t bytes[SIZES_COUNT];
};

// The size below which `fraction` of the mix lies.
size_t sizes_quantile(const struct params *params, double fraction);

void sizes_sample(struct sizes *sizes, const struct params *params);

// Uses the lowest of the random bits.
static inline size_t sizes_pick(const struct sizes *sizes, uint64_t bits) {
    return sizes->bytes[bits & (SIZES_COUNT - 1)];
}
