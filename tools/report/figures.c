// The table's rows and cells.
#include "report.h"

#include "tools/common/support.h"

#include <math.h>

const struct row rows[METRIC_COUNT] = {
    [METRIC_WALL] = {"wall_seconds", "Wall time", UNIT_SECONDS, true},
    [METRIC_CPU] = {"cpu_seconds", "CPU time", UNIT_SECONDS, true},
    [METRIC_FAULTS] = {"page_faults", "Page faults", UNIT_COUNT, true},
    [METRIC_PEAK_RESIDENT] = {"peak_resident_bytes", "Peak resident", UNIT_BYTES, true},
    [METRIC_MEAN_RESIDENT] = {"mean_resident_bytes", "Mean resident", UNIT_BYTES, true},
    [METRIC_FINAL_RESIDENT] = {"final_resident_bytes", "Final resident", UNIT_BYTES, true},
    [METRIC_PEAK_HEAP] = {"peak_heap_bytes", NULL, UNIT_BYTES, false},
    [METRIC_FINAL_HEAP] = {"final_heap_bytes", NULL, UNIT_BYTES, false},
    [METRIC_PEAK_LIVE] = {"peak_live_bytes", "Peak live", UNIT_BYTES, false},
    [METRIC_FINAL_LIVE] = {"final_live_bytes", "Final live", UNIT_BYTES, false},
    [METRIC_PEAK_FRAGMENTATION] = {"peak_fragmentation", "Peak heap/live", UNIT_FACTOR, true},
    [METRIC_FINAL_FRAGMENTATION] = {"final_fragmentation", "Final heap/live", UNIT_FACTOR, true},
    [METRIC_FINAL_WASTE] = {"final_waste_bytes", "Final waste", UNIT_BYTES, true},
};

// A program that frees nearly everything before it exits has no final fragmentation to speak of.
static const double LEAST_SHARE_LEFT = 0.01;

bool row_is_shown(const struct report *report, enum metric metric) {
    bool shown = false;
    for (size_t i = 0; i < report->comparison->allocator_count; i++) {
        const struct summary *metrics = report->results[i].metrics;
        bool emptied =
            metrics[METRIC_FINAL_LIVE].median < LEAST_SHARE_LEFT * metrics[METRIC_PEAK_LIVE].median;
        shown |= metrics[metric].count && !(metric == METRIC_FINAL_FRAGMENTATION && emptied);
    }
    return shown && rows[metric].label;
}

enum standing report_standing(const struct report *report, enum metric metric, size_t allocator,
                              size_t other) {
    const struct summary *a = &report->results[allocator].metrics[metric];
    const struct summary *b = &report->results[other].metrics[metric];
    if (a->count < SUMMARY_FEWEST_RUNS || b->count < SUMMARY_FEWEST_RUNS) {
        return STANDING_UNKNOWN;
    }
    if (!summary_differs(a, b) || a->median == b->median) {
        return STANDING_NOISE;
    }
    return a->median < b->median ? STANDING_LOWER : STANDING_HIGHER;
}

double report_ratio(const struct report *report, enum metric metric, size_t allocator,
                    size_t other) {
    double value = report->results[allocator].metrics[metric].median;
    double base = report->results[other].metrics[metric].median;
    return value >= 0 && base > 0 ? value / base : NAN;
}

struct cell report_cell(const struct report *report, enum metric metric, size_t allocator) {
    const struct summary *summary = &report->results[allocator].metrics[metric];
    struct cell cell = {.value = "-"};
    if (summary->count) {
        quantity_format(cell.value, summary->median, rows[metric].unit);
    }
    if (summary->count > 1) {
        double percent = summary->spread * 100;
        snprintf(cell.spread, CELL_SIZE, "±%.*f%%", percent < 9.95, percent);
    }
    double ratio = report_ratio(report, metric, allocator, report->baseline);
    if (rows[metric].compared && allocator != report->baseline && !isnan(ratio)) {
        bool noise = report_standing(report, metric, allocator, report->baseline) == STANDING_NOISE;
        snprintf(cell.ratio, CELL_SIZE, "%s%.*fx", noise ? "~" : "", decimals_for(ratio), ratio);
    }
    return cell;
}
