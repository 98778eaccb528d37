// The arithmetic of sampling. Each byte is picked with a chance of 1 in the rate, and a block is
// sampled if any of its bytes is. The libraries do without libm.
#pragma once

#include "allocator/base.h"

// How many bytes go by before one is picked: an exponential draw with a mean of `rate`.
double odds_draw_gap(uint64_t *random_state, size_t rate);
// How many blocks of this size each recorded one stands for.
double odds_weight(size_t size, size_t rate);
