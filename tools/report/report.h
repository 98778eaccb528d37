// The results of a comparison, as a table, JSON or a page. All three draw on what stands here.
#pragma once

#include "tools/common/text.h"
#include "tools/compare/comparison.h"

#include <stdio.h>

struct report {
    const struct comparison *comparison;
    const struct result *results;
    size_t baseline; // the allocator that ratios refer to
};

void table_write(const struct report *report, FILE *stream);
void json_write(const struct report *report, FILE *stream);
void html_write(const struct report *report, FILE *stream);
// The page's SVG plot of one allocator. All have the same axes.
void plot_write(const struct report *report, size_t allocator, FILE *stream);

struct row {
    const char *key;   // in JSON
    const char *label; // NULL for what only JSON gives
    enum unit unit;
    bool compared; // has a ratio to the baseline beneath it
};
extern const struct row rows[METRIC_COUNT];
bool row_is_shown(const struct report *report, enum metric metric);

enum standing { STANDING_UNKNOWN, STANDING_NOISE, STANDING_LOWER, STANDING_HIGHER };
// Of one allocator against another; unknown if there are too few runs to tell.
enum standing report_standing(const struct report *report, enum metric metric, size_t allocator,
                              size_t other);
// Of the medians; NAN if there is none.
double report_ratio(const struct report *report, enum metric metric, size_t allocator,
                    size_t other);

struct cell {
    char value[CELL_SIZE];  // "12.3 MiB"
    char spread[CELL_SIZE]; // "±1.2%"; or empty
    char ratio[CELL_SIZE];  // "0.52x", or "~0.99x" within the noise; or empty
};
struct cell report_cell(const struct report *report, enum metric metric, size_t allocator);

// The caller frees these. The last two have a sentence or so on each line.
char *report_command(const struct report *report); // quoted as a shell would need it
char *report_verdicts(const struct report *report);
char *report_notes(const struct report *report);
