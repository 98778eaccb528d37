#include "odds.h"

#include "store.h"

#include <binned/profile.h>
#include <math.h>

// From this many mean gaps on, a block is all but sure to be sampled.
#define SURE_RATIO 40
#define HALVINGS 12

// Of a number from 1 to 2; off by less than 1e-7.
static double logarithm(double value) {
    double ratio = (value - M_SQRT2) / (value + M_SQRT2);
    double square = ratio * ratio;
    return M_LN2 / 2 + 2 * ratio * (1 + square * (1.0 / 3 + square * (1.0 / 5 + square / 7)));
}

double odds_draw_gap(uint64_t *random_state, size_t rate) {
    const uint64_t odd_step = 0xa0761d6478bd642f;
    *random_state += odd_step;
    uint64_t bits = hash_add(hash_add(0, *random_state), *random_state) | 1;
    unsigned zeros = WORD_BITS - 1 - highest_bit(bits);
    double mantissa = (double)(int64_t)(bits << zeros >> 1) * 0x1p-62;
    double gap = (zeros + 1) * M_LN2 - logarithm(mantissa);
    return gap > 0 ? gap * (double)rate : 0;
}

double odds_weight(size_t size, size_t rate) {
    double ratio = (double)size / (double)rate;
    if (rate == BND_PROFILE_EXACT || !size || ratio > SURE_RATIO) {
        return 1;
    }
    // 1 - exp(-ratio): by its series for a small part of the block, which is then doubled.
    double part = ratio / (1 << HALVINGS);
    double chance = part * (1 - part / 2 * (1 - part / 3));
    for (int doubling = 0; doubling < HALVINGS; doubling++) {
        chance *= 2 - chance;
    }
    return 1 / chance;
}
