// The workloads that are timed. docs/benchmarks.md describes them.
#pragma once

#include "params.h"

void temporaries_run(const struct params *params);
void replacement_run(const struct params *params);
void succession_run(const struct params *params);
void trees_run(const struct params *params);
void handoff_run(const struct params *params);
void buffers_run(const struct params *params);
void zeroed_sparse_run(const struct params *params);
void zeroed_full_run(const struct params *params);
void containers_run(const struct params *params);
