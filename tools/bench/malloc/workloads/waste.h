// The workloads whose wasted memory is measured. docs/benchmarks.md describes them.
#pragma once

#include "params.h"

// How the line that each prints begins. In bytes: what is live, and the workload's own records.
#define WASTE_REPORT "live=%zu records=%zu"

void steady_run(const struct params *params);
void cache_run(const struct params *params);
void levels_run(const struct params *params);
void parked_run(const struct params *params);
