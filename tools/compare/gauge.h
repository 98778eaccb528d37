// Follows one quantity of memory, summed over a program's processes, through a run.
#pragma once

#include "comparison.h"

struct reading {
    double total; // of all processes
    double mark;  // the highest high-water mark that any one of them has
    double own;   // that process's present figure, in the terms of its mark
};

struct gauge {
    double peak;
    double last;         // the total at the latest reading
    double last_seconds; // when that was
    double area;         // the total, integrated over time since `area_start`
    double area_start;
    double record;     // the highest mark so far
    double companions; // what the other processes held when it was set
    struct series series;
};

void gauge_read(struct gauge *gauge, double seconds, struct reading reading);
// Takes account of a mark that was set between readings, perhaps by a process that none has seen.
void gauge_raise(struct gauge *gauge, double mark);
// The mean covers only what follows the latest reading.
void gauge_restart_mean(struct gauge *gauge);
double gauge_mean(const struct gauge *gauge);
