#include "sizes.h"

#include "tools/bench/random.h"

#include <math.h>

enum { HEADER_SIZE = 24 };

static double power_quantile(double min, double max, double fraction) {
    double lowest = ceil(log2(min));
    return exp2(lowest + floor(fraction * (floor(log2(max)) - lowest + 1)));
}

static double quantile(enum mix mix, double min, double max, double fraction) {
    switch (mix) {
    case MIX_LOG:
        return min * pow(max / min, fraction);
    case MIX_UNIFORM:
        return min + (max - min) * fraction;
    case MIX_SMALL:
        return 1 / (1 / min - (1 / min - 1 / max) * fraction);
    case MIX_POWERS:
        return power_quantile(min, max, fraction);
    case MIX_HEADERS:
        return power_quantile(min, max, fraction) + HEADER_SIZE;
    }
    return min;
}

size_t sizes_quantile(const struct params *params, double fraction) {
    double min = (double)params->min;
    double max = (double)params->max;
    return (size_t)fmin(round(quantile((enum mix)params->mix, min, max, fraction)), max);
}

// One size from each equal slice of the mix, so that the seed changes the sizes but not their mean.
void sizes_sample(struct sizes *sizes, const struct params *params) {
    uint64_t random = params->seed;
    for (int i = 0; i < SIZES_COUNT; i++) {
        double fraction = (i + random_fraction(&random)) / SIZES_COUNT;
        sizes->bytes[i] = (uint32_t)sizes_quantile(params, fraction);
    }
}
