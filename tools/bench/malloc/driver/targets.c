#include "targets.h"

#include "tools/common/support.h"

#include <math.h>

enum scope {
    MEAN_PER_RIVAL, // the geometric mean over the workloads, against each rival
    EACH_WORKLOAD,
};

enum figure {
    SPEED, // the rival's time over Binned's; the only figure for which more is better
    COST,  // Binned's time or waste over the rival's
    PEAK,  // Binned's peak, less the slack, over the rival's
};

struct target {
    enum group group;
    enum scope scope;
    enum figure figure;
    const char *rival; // with EACH_WORKLOAD; NULL for the best on each
    double bound;
    double slack; // in bytes
    const char *text;
};

static const struct target targets[] = {
    {GROUP_SPEED, MEAN_PER_RIVAL, SPEED, NULL, 2, 0, "Speed, geometric mean"},
    {GROUP_SPEED, EACH_WORKLOAD, SPEED, NULL, 0.9, 0, "Speed, each workload"},
    {GROUP_SPEED, EACH_WORKLOAD, PEAK, NULL, 1.1, 4 * MEBIBYTE, "Peak less 4 MiB, each workload"},
    {GROUP_WASTE, EACH_WORKLOAD, COST, "jemalloc", 0.5, 0, "Waste, each workload"},
    {GROUP_WASTE, MEAN_PER_RIVAL, COST, NULL, 0.5, 0, "Waste, geometric mean"},
    {GROUP_PROGRAMS, EACH_WORKLOAD, SPEED, NULL, 0.95, 0, "Speed, each program"},
    {GROUP_PROGRAMS, EACH_WORKLOAD, PEAK, "glibc", 1.05, 2 * MEBIBYTE,
     "Peak less 2 MiB, each program"},
    {GROUP_STARTUP, EACH_WORKLOAD, COST, EMPTY_NAME, 1.05, 0, "Start-up time"},
};

// Negative when the figure misses.
static double target_margin(const struct target *target, double figure) {
    return target->figure == SPEED ? figure - target->bound : target->bound - figure;
}

static double gain_figure(const struct target *target, double gain) {
    return target->figure == SPEED ? gain : 1 / gain;
}

static double row_figure(const struct target *target, const struct table *table,
                         const struct row *row) {
    size_t rival = target->rival ? table_rival(table, target->rival) : row_best(table, row);
    if (target->figure == PEAK) {
        return fmax(row->peak[BINNED] - target->slack, 0) / row->peak[rival];
    }
    return gain_figure(target, row_gain(row, rival));
}

static void verdict_print(FILE *out, const struct target *target, const char *rival,
                          double figure) {
    fprintf(out, "| %-30s | %-17s | %s %.2fx | %-6s | %.3fx", target->text, rival,
            target->figure == SPEED ? "at least" : "at most ", target->bound,
            target_margin(target, figure) >= 0 ? "met" : "missed", figure);
}

static void means_print(FILE *out, const struct target *target, const struct table *table) {
    for (size_t rival = 1; rival <= table->rival_count; rival++) {
        verdict_print(out, target, table->columns[rival].name,
                      gain_figure(target, table_gain(table, rival)));
        fputs(" |\n", out);
    }
}

// The worst workload decides. The others that miss are named after it.
static void workloads_print(FILE *out, const struct target *target, const struct table *table) {
    double figures[MOST_ROWS] = {0};
    size_t worst = 0;
    for (size_t i = 0; i < table->row_count; i++) {
        figures[i] = row_figure(target, table, &table->rows[i]);
        if (target_margin(target, figures[i]) < target_margin(target, figures[worst])) {
            worst = i;
        }
    }
    verdict_print(out, target, target->rival ? target->rival : "the fastest rival", figures[worst]);
    fprintf(out, " on %s", table->rows[worst].name);
    for (size_t i = 0; i < table->row_count; i++) {
        if (i != worst && target_margin(target, figures[i]) < 0) {
            fprintf(out, ", %.3fx on %s", figures[i], table->rows[i].name);
        }
    }
    fputs(" |\n", out);
}

void targets_print(FILE *out, const struct table tables[GROUP_COUNT]) {
    fputs("| Target                         | Against           | Bound          | Result | "
          "Measured |\n|---|---|---|---|---|\n",
          out);
    for (const struct target *target = targets; target < targets + COUNT_OF(targets); target++) {
        const struct table *table = &tables[target->group];
        if (table->row_count == 0 ||
            (target->rival && table_rival(table, target->rival) == BINNED)) {
            continue;
        }
        (target->scope == MEAN_PER_RIVAL ? means_print : workloads_print)(out, target, table);
    }
}
