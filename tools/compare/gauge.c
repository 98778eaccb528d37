#include "gauge.h"

#include "summary.h"

#include <math.h>

void gauge_raise(struct gauge *gauge, double mark) {
    if (mark > gauge->record) {
        gauge->record = mark;
        gauge->peak = fmax(gauge->peak, mark + gauge->companions);
    }
}

void gauge_read(struct gauge *gauge, double seconds, struct reading reading) {
    if (reading.mark > gauge->record) {
        gauge->companions = reading.total - reading.own;
        gauge_raise(gauge, reading.mark);
    }
    gauge->peak = fmax(gauge->peak, reading.total);
    gauge->area += (seconds - gauge->last_seconds) * (gauge->last + reading.total) / 2;
    gauge->last = reading.total;
    gauge->last_seconds = seconds;
    series_add(&gauge->series, seconds, reading.total);
}

void gauge_restart_mean(struct gauge *gauge) {
    gauge->area = 0;
    gauge->area_start = gauge->last_seconds;
}

double gauge_mean(const struct gauge *gauge) {
    double span = gauge->last_seconds - gauge->area_start;
    return span > 0 ? gauge->area / span : gauge->last;
}
