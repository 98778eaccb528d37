// Builds the summaries and series that comparison.h declares.
#pragma once

#include "comparison.h"

// Adds one run's value, unless it is NAN.
void summary_add(struct summary *summary, double value);
// Works out the median and the spread, which are NAN if there are no values.
void summary_finish(struct summary *summary);

// However long the run, a series stays below this many points, and keeps its highest ones.
enum { SERIES_LIMIT = 512 };
void series_add(struct series *series, double seconds, double bytes);
