// The engine's arithmetic and the meter's table, against simple models.
#include "tools/compare/gauge.h"
#include "tools/compare/summary.h"
#include "tools/meter/meter.h"

#include <criterion/criterion.h>
#include <math.h>
#include <stdlib.h>

Test(summary, gives_median_and_spread) {
    struct summary summary = {0};
    const double values[] = {30, 10, NAN, 1000, 20, 25};
    for (size_t i = 0; i < sizeof values / sizeof *values; i++) {
        summary_add(&summary, values[i]);
    }
    summary_finish(&summary);
    cr_expect(summary.count == 5 && summary.low == 10 && summary.high == 1000);
    cr_expect_eq(summary.median, 25);
    cr_expect_float_eq(summary.spread, 0.2, 1e-12);
    free(summary.values);
}

// Of all the ways to deal the ranks to two sides, at most one in twenty may look like a difference.
Test(summary, chance_seldom_counts_as_a_difference) {
    for (int runs = 1; runs <= 8; runs++) {
        int deals = 0;
        int differing = 0;
        for (unsigned deal = 0; deal < 1U << 2 * runs; deal++) {
            double values[2][16];
            struct summary sides[2] = {{.values = values[0]}, {.values = values[1]}};
            for (int rank = 0; rank < 2 * runs; rank++) {
                struct summary *side = &sides[deal >> rank & 1];
                side->values[side->count++] = rank;
            }
            if (sides[0].count == sides[1].count) {
                deals++;
                differing += summary_differs(&sides[0], &sides[1]);
            }
        }
        cr_expect_leq(differing * 20, deals, "%d runs", runs);
        cr_expect_eq(differing > 0, runs >= SUMMARY_FEWEST_RUNS, "%d runs", runs);
    }
}

Test(gauge, a_long_series_stays_small_and_keeps_its_peak_and_end) {
    struct gauge gauge = {0};
    unsigned seed = 1;
    double highest = 0;
    double sum = 0;
    enum { READINGS = 20000 };
    for (int i = 1; i <= READINGS; i++) {
        double total = rand_r(&seed);
        highest = fmax(highest, total);
        sum += total;
        gauge_read(&gauge, i, (struct reading){.total = total});
    }
    const struct series *series = &gauge.series;
    cr_assert(series->count > SERIES_LIMIT / 4 && series->count < SERIES_LIMIT);
    double plotted = series->points[0].bytes;
    for (size_t i = 1; i < series->count; i++) {
        cr_assert_gt(series->points[i].seconds, series->points[i - 1].seconds);
        plotted = fmax(plotted, series->points[i].bytes);
    }
    cr_expect(plotted == highest && gauge.peak == highest);
    cr_expect_eq(series->points[series->count - 1].seconds, READINGS);
    cr_expect_float_eq(gauge_mean(&gauge) / (sum / READINGS), 1, 1e-3);
    free(series->points);
}

Test(gauge, a_mark_between_readings_counts_with_the_other_processes) {
    struct gauge gauge = {0};
    gauge_read(&gauge, 1, (struct reading){.total = 13, .own = 10, .mark = 50});
    cr_expect_eq(gauge.peak, 53);
    gauge_read(&gauge, 2, (struct reading){.total = 40, .own = 10, .mark = 50});
    cr_expect_eq(gauge.peak, 53, "an old mark does not add to what others hold now");
    gauge_raise(&gauge, 70);
    cr_expect_eq(gauge.peak, 73);
    free(gauge.series.points);
}

Test(shadow, agrees_with_an_array) {
    enum { PLACES = 300, STEPS = 100000, LEAF_SPAN = 1 << 22 };
    struct note model[PLACES] = {0};
    unsigned seed = 2;
    for (int step = 0; step < STEPS; step++) {
        uintptr_t place = (uintptr_t)rand_r(&seed) % PLACES;
        // Spread over 47 bits, and so close to the end of a leaf that long sizes cross it.
        const void *block = (void *)((place << 38) + LEAF_SPAN - 8 * (place % 4));
        struct note note = shadow_take(block);
        cr_assert(note.size == model[place].size && note.generation == model[place].generation);
        model[place] = (struct note){0};
        if (rand_r(&seed) % 4) {
            size_t size = ((size_t)1 << rand_r(&seed) % 47) - (size_t)(rand_r(&seed) % 2);
            model[place] = (struct note){size, (uint8_t)(1 + rand_r(&seed) % UINT8_MAX)};
            shadow_put(block, model[place]);
        }
    }
}
