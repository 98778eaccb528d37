// What was measured for one group of workloads, and the arithmetic on it.
#pragma once

#include "tools/compare/comparison.h"

#include <stdbool.h>
#include <stddef.h>

#define MEBIBYTE 0x1p20

enum { MOST_COLUMNS = 16, MOST_ROWS = 64 };

// Binned's column. The rivals follow it, and then the libraries that are only shown.
enum { BINNED = 0 };

struct row {
    const char *name;          // of the workload, or of one of its figures
    double cost[MOST_COLUMNS]; // the median of the wall time, the wasted bytes or a figure
    double peak[MOST_COLUMNS]; // the median of the peak resident bytes
    double spread;             // of Binned's wall time, as a share of the median; NAN after one run
    double live;               // bytes, when waste was measured
};

struct table {
    struct allocator columns[MOST_COLUMNS];
    size_t column_count;
    size_t rival_count; // they are columns 1 to rival_count, and there is at least one
    struct row rows[MOST_ROWS];
    size_t row_count;
};

// Adds a row of zeros. Exits with a message if the table is full.
struct row *table_add_row(struct table *table, const char *name);

// The column of the rival with this name, or BINNED if there is none.
size_t table_rival(const struct table *table, const char *name);

// The column of the rival with the least cost.
size_t row_best(const struct table *table, const struct row *row);

// A column's cost over Binned's: above 1, Binned is ahead.
double row_gain(const struct row *row, size_t column);

// In place of a column: whichever rival is best in each row.
enum { BEST_RIVAL = MOST_COLUMNS };

// The geometric mean of row_gain.
double table_gain(const struct table *table, size_t column);
