#include "summary.h"

#include "tools/common/support.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// Chance alone exceeds this many standard deviations one time in twenty.
static const double SIGNIFICANT_DEVIATIONS = 1.96;

void summary_add(struct summary *summary, double value) {
    if (!isnan(value)) {
        summary->values = array_resize(summary->values, summary->count + 1, sizeof value);
        summary->values[summary->count++] = value;
    }
}

static int value_order(const void *a, const void *b) {
    double first = *(const double *)a;
    double second = *(const double *)b;
    return (first > second) - (first < second);
}

static double quantile(const double *sorted, size_t count, double share) {
    double position = share * (double)(count - 1);
    double below = sorted[(size_t)floor(position)];
    double above = sorted[(size_t)ceil(position)];
    return below + (above - below) * (position - floor(position));
}

void summary_finish(struct summary *summary) {
    size_t count = summary->count;
    if (!count) {
        summary->median = summary->low = summary->high = summary->spread = NAN;
        return;
    }
    double *sorted = array_new(count, sizeof *sorted);
    memcpy(sorted, summary->values, count * sizeof *sorted);
    qsort(sorted, count, sizeof *sorted, value_order);
    summary->low = sorted[0];
    summary->high = sorted[count - 1];
    summary->median = quantile(sorted, count, 0.5);
    double half_range = (quantile(sorted, count, 0.75) - quantile(sorted, count, 0.25)) / 2;
    summary->spread = summary->median != 0 ? half_range / fabs(summary->median) : 0;
    free(sorted);
}

// The Mann-Whitney test. It goes by rank, so one disturbed run cannot make or hide a difference.
bool summary_differs(const struct summary *a, const struct summary *b) {
    if (a->count < SUMMARY_FEWEST_RUNS || b->count < SUMMARY_FEWEST_RUNS) {
        return false;
    }
    double lead = 0; // how far a's wins are from half of all pairs
    for (size_t i = 0; i < a->count; i++) {
        for (size_t j = 0; j < b->count; j++) {
            lead += value_order(&a->values[i], &b->values[j]) / 2.0;
        }
    }
    double deviation = sqrt((double)(a->count * b->count * (a->count + b->count + 1)) / 12);
    return fabs(lead) - 0.5 > SIGNIFICANT_DEVIATIONS * deviation;
}

// Keeps the first point, the last, and the highest of each equal slice of time between them.
static void series_thin(struct series *series) {
    struct series_point *points = series->points;
    struct series_point last = points[series->count - 1];
    double slice = 2 * last.seconds / SERIES_LIMIT;
    size_t kept = 2;
    for (size_t i = kept; i < series->count - 1; i++) {
        struct series_point *previous = &points[kept - 1];
        if (floor(points[i].seconds / slice) > floor(previous->seconds / slice)) {
            points[kept++] = points[i];
        } else if (points[i].bytes > previous->bytes) {
            *previous = points[i];
        }
    }
    points[kept++] = last;
    series->count = kept;
}

void series_add(struct series *series, double seconds, double bytes) {
    series->points = array_resize(series->points, series->count + 1, sizeof *series->points);
    series->points[series->count++] = (struct series_point){seconds, bytes};
    if (series->count == SERIES_LIMIT) {
        series_thin(series);
    }
}
