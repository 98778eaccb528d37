// What the command line asks the benchmark to run.
#pragma once

#include "table.h"
#include "tools/bench/malloc/workloads/workload.h"

enum { MOST_WORDS = 64 };

struct plan {
    const char *names[MOST_WORDS]; // of groups and workloads; none means all but scale
    size_t name_count;
    const char *settings[MOST_WORDS]; // KEY=VALUE, for the workloads that take the key
    size_t setting_count;
    struct allocator extras[MOST_WORDS]; // from --with
    size_t extra_count;
    const char *rivals; // separated by commas; NULL for each group's own
    size_t runs;        // 0 for each group's own
    enum preset preset;
};

// Exits with a message if anything is wrong, before anything has been run.
void plan_parse(struct plan *plan, int argc, char **argv);

bool plan_includes(const struct plan *plan, const struct workload *workload);
size_t plan_runs(const struct plan *plan, enum group group);

// Fills in the table's columns.
void plan_columns(const struct plan *plan, enum group group, struct table *table);

// Copies the settings that the workload takes, and returns how many those are.
size_t plan_settings(const struct plan *plan, const struct workload *workload,
                     const char *settings[MOST_WORDS]);
