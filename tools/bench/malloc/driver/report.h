// Prints a group's Markdown table, a row at a time so that a long run shows its progress.
#pragma once

#include "table.h"
#include "tools/bench/malloc/workloads/workload.h"

void report_head(enum group group, const struct table *table, size_t runs);
void report_row(enum group group, const struct table *table, const struct row *row);
void report_means(enum group group, const struct table *table);
