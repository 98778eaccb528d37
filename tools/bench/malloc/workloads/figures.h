// The workloads that time themselves, and print a line for each figure. Less is always better.
#pragma once

#include "params.h"

// The value, and then the figure's name.
#define FIGURE_REPORT "%lf %63[^\n]"
enum { FIGURE_NAME_SIZE = 64 };

__attribute__((format(printf, 2, 3))) void figure_print(double value, const char *name, ...);

void aligned_calls_run(const struct params *params);
void block_calls_run(const struct params *params);
void resizing_calls_run(const struct params *params);
void heap_calls_run(const struct params *params);
void tails_run(const struct params *params);
void scale_run(const struct params *params);
