#include "report.h"

#include "tools/common/support.h"

#include <math.h>

// In the SVG's own units.
enum { WIDTH = 360, HEIGHT = 220, LEFT = 58, RIGHT = 338, TOP = 10, BOTTOM = 196, GAP = 6 };
enum { LABEL_DROP = 16, MOST_STEPS = 5 };

struct axis {
    double unit; // in bytes or seconds
    const char *unit_name;
    double step; // between ticks, in units
    int steps;
};

static struct axis axis_fit(double most, double unit, const char *unit_name) {
    double span = most > 0 ? most / unit : 1;
    double step = pow(10, floor(log10(span / MOST_STEPS)));
    static const double multiples[] = {1, 2, 5, 10};
    size_t i = 0;
    while (i + 1 < COUNT_OF(multiples) && step * multiples[i] * MOST_STEPS < span) {
        i++;
    }
    step *= multiples[i];
    return (struct axis){unit, unit_name, step, (int)ceil(span / step)};
}

static double axis_place(const struct axis *axis, double value, double start, double end) {
    return start + (end - start) * value / (axis->unit * axis->step * axis->steps);
}

static double series_length(const struct series *series) {
    return series->count ? series->points[series->count - 1].seconds : 0;
}

static double series_highest(const struct series *series) {
    double highest = 0;
    for (size_t i = 0; i < series->count; i++) {
        highest = fmax(highest, series->points[i].bytes);
    }
    return highest;
}

static void axes_fit(const struct report *report, struct axis *time, struct axis *memory) {
    static const double MIB = 1 << 20, GIB = 1 << 30;
    double seconds = 0;
    double bytes = 0;
    for (size_t i = 0; i < report->comparison->allocator_count; i++) {
        const struct result *result = &report->results[i];
        seconds = fmax(seconds, series_length(&result->resident));
        bytes = fmax(bytes, fmax(series_highest(&result->resident), series_highest(&result->live)));
    }
    *time = seconds < 1 ? axis_fit(seconds, 1e-3, "ms") : axis_fit(seconds, 1, "s");
    *memory = bytes < GIB ? axis_fit(bytes, MIB, "MiB") : axis_fit(bytes, GIB, "GiB");
}

static void axes_write(FILE *stream, const struct axis *time, const struct axis *memory) {
    for (int i = 0; i <= memory->steps; i++) {
        double y = axis_place(memory, i * memory->step * memory->unit, BOTTOM, TOP);
        fprintf(stream,
                "<line x1=\"%d\" x2=\"%d\" y1=\"%.1f\" y2=\"%.1f\"/><text x=\"%d\" y=\"%.1f\" "
                "text-anchor=\"end\" dominant-baseline=\"middle\">%g %s</text>\n",
                LEFT, RIGHT, y, y, LEFT - GAP, y, i * memory->step, memory->unit_name);
    }
    for (int i = 0; i <= time->steps; i++) {
        fprintf(stream, "<text x=\"%.1f\" y=\"%d\" text-anchor=\"middle\">%g %s</text>\n",
                axis_place(time, i * time->step * time->unit, LEFT, RIGHT), BOTTOM + LABEL_DROP,
                i * time->step, time->unit_name);
    }
}

// Stretched or squeezed to last `seconds`.
static void line_write(FILE *stream, const char *name, const struct series *series, double seconds,
                       const struct axis *time, const struct axis *memory) {
    if (!series->count) {
        return;
    }
    fprintf(stream, "<polyline class=\"%s\" points=\"%d,%d", name, LEFT, BOTTOM);
    for (size_t i = 0; i < series->count; i++) {
        const struct series_point *point = &series->points[i];
        fprintf(stream, " %.1f,%.1f",
                axis_place(time, point->seconds * seconds / series_length(series), LEFT, RIGHT),
                axis_place(memory, point->bytes, BOTTOM, TOP));
    }
    fputs("\"/>\n", stream);
}

void plot_write(const struct report *report, size_t allocator, FILE *stream) {
    struct axis time, memory;
    axes_fit(report, &time, &memory);
    const struct result *result = &report->results[allocator];
    const struct series *resident = &result->resident;
    double seconds = series_length(resident);
    fprintf(stream, "<svg viewBox=\"0 0 %d %d\" role=\"img\" aria-label=\"Memory over time\">\n",
            WIDTH, HEIGHT);
    axes_write(stream, &time, &memory);
    line_write(stream, "resident", resident, seconds, &time, &memory);
    line_write(stream, "live", &result->live, seconds, &time, &memory);
    if (resident->count) {
        fprintf(stream, "<circle class=\"resident\" cx=\"%.1f\" cy=\"%.1f\" r=\"3\"/>\n",
                axis_place(&time, seconds, LEFT, RIGHT),
                axis_place(&memory, resident->points[resident->count - 1].bytes, BOTTOM, TOP));
    }
    fputs("</svg>\n", stream);
}
