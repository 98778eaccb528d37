// Seeded random numbers that cost an addition and a multiplication, for use in timed loops.
#pragma once

#include <stdint.h>

// The state can be any value: a seed is one.
static inline uint64_t random_next(uint64_t *state) {
    const uint64_t step = 0x9e3779b97f4a7c15;
    const uint64_t scramble = 0xd6e8feb86659fd93;
    *state += step;
    __uint128_t product = (__uint128_t)*state * (*state ^ scramble);
    return (uint64_t)(product >> 64) ^ (uint64_t)product;
}

// A number below `bound`, which is at most 2^32. The low half of `bits` stays free for other uses.
static inline uint64_t random_scale(uint64_t bits, uint64_t bound) {
    return ((bits >> 32) * bound) >> 32;
}

static inline uint64_t random_below(uint64_t *state, uint64_t bound) {
    return random_scale(random_next(state), bound);
}

// From 0 up to, but not including, 1.
static inline double random_fraction(uint64_t *state) {
    return (double)(random_next(state) >> 32) * 0x1p-32;
}

// A state for each of several threads, from one seed.
static inline uint64_t random_stream(uint64_t seed, uint64_t index) {
    uint64_t state = random_next(&seed) + index;
    return random_next(&state);
}
