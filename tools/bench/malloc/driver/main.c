// The driver behind `make bench-malloc`: compares the allocators on each workload.
#include "plan.h"
#include "report.h"
#include "targets.h"
#include "tools/bench/malloc/workloads/figures.h"
#include "tools/bench/malloc/workloads/waste.h"
#include "tools/common/support.h"
#include "tools/compare/summary.h"

#include <err.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

// In BENCH_DIR, where the workloads run.
#define WORKLOAD_PROGRAM "./workload"

// Names a file in memory, which takes what the latest run printed.
static const char *workload_output;

// The program, the workload, --varied, stop=1 and the final NULL.
enum { MOST_ARGUMENTS = MOST_WORDS + 5 };

static void arguments_make(const struct plan *plan, const struct workload *workload,
                           const char *arguments[MOST_ARGUMENTS]) {
    size_t count = 0;
    arguments[count++] = WORKLOAD_PROGRAM;
    arguments[count++] = workload->name;
    count += plan_settings(plan, workload, arguments + count);
    if (plan->preset == PRESET_VARIED) {
        arguments[count++] = "--varied";
    }
    if (workload->group == GROUP_WASTE) {
        arguments[count++] = "stop=1";
    }
    arguments[count] = NULL;
}

// No argument has a quote in it: each was checked against the catalogue.
static char *load_command(const char *const *arguments) {
    char *command;
    size_t size;
    FILE *text = open_memstream(&command, &size);
    if (!text) {
        err(EXIT_FAILURE, "open_memstream");
    }
    for (; *arguments; arguments++) {
        fprintf(text, "'%s' ", *arguments);
    }
    fputs("--load", text);
    fclose(text);
    return command;
}

// The requests depend on the parameters alone, so any one run's count holds for all.
static void waste_read(struct row *row, const struct result *results, size_t count) {
    size_t live, records;
    FILE *file = fopen(workload_output, "r");
    if (!file || fscanf(file, WASTE_REPORT, &live, &records) != 2) {
        errx(EXIT_FAILURE, "%s did not report its live bytes", row->name);
    }
    fclose(file);
    row->live = (double)live;
    for (size_t i = 0; i < count; i++) {
        row->cost[i] = results[i].metrics[METRIC_FINAL_HEAP].median - (double)(live + records);
    }
}

static struct result *workload_compare(const struct plan *plan, const struct workload *workload,
                                       const struct allocator *allocators, size_t count,
                                       size_t runs) {
    const char *arguments[MOST_ARGUMENTS];
    arguments_make(plan, workload, arguments);
    char *load = workload->load ? load_command(arguments) : NULL;
    struct result *results = comparison_run(&(struct comparison){
        .arguments = arguments,
        .allocators = allocators,
        .allocator_count = count,
        .runs = runs,
        .skip_live = true,
        .output = workload->group == GROUP_WASTE || group_has_figures(workload->group)
                      ? workload_output
                      : NULL,
        .load = load,
        .ready = workload->ready,
        .label = workload->name,
    });
    free(load);
    return results;
}

// Adds the workload's row to the table. Returns false if a run failed.
static bool workload_measure(const struct plan *plan, const struct workload *workload,
                             struct table *table) {
    struct result *results = workload_compare(plan, workload, table->columns, table->column_count,
                                              plan_runs(plan, workload->group));
    if (!results) {
        return false;
    }
    struct row *row = table_add_row(table, workload->name);
    const struct summary *wall = &results[BINNED].metrics[METRIC_WALL];
    row->spread = wall->count > 1 ? wall->spread : NAN;
    for (size_t i = 0; i < table->column_count; i++) {
        row->cost[i] = results[i].metrics[METRIC_WALL].median;
        row->peak[i] = results[i].metrics[METRIC_PEAK_RESIDENT].median;
    }
    if (workload->group == GROUP_WASTE) {
        waste_read(row, results, table->column_count);
    }
    results_free(results, table->column_count);
    report_row(workload->group, table, row);
    return true;
}

// Adds one run's figures to a column of the workload's rows, which start at `first`.
static void figures_read(const struct workload *workload, struct table *table, size_t first,
                         struct summary column[MOST_ROWS]) {
    FILE *file = fopen(workload_output, "r");
    if (!file) {
        err(EXIT_FAILURE, "%s", workload_output);
    }
    double value;
    char name[FIGURE_NAME_SIZE];
    for (size_t row = first; fscanf(file, FIGURE_REPORT, &value, name) == 2; row++) {
        if (row == table->row_count) {
            table_add_row(table, workload->group == GROUP_SCALE
                                     ? text_format("%s: %s", workload->name, name)
                                     : text_format("%s", name));
        }
        summary_add(&column[row], value);
    }
    fclose(file);
}

// The same for a workload that times itself, and has a row for each figure that it prints.
static bool figures_measure(const struct plan *plan, const struct workload *workload,
                            struct table *table) {
    static struct summary columns[GROUP_COUNT][MOST_COLUMNS][MOST_ROWS];
    size_t first = table->row_count;
    for (size_t run = 0; run < plan_runs(plan, workload->group) * table->column_count; run++) {
        size_t column = run % table->column_count;
        struct result *result = workload_compare(plan, workload, &table->columns[column], 1, 1);
        if (!result) {
            return false;
        }
        results_free(result, 1);
        figures_read(workload, table, first, columns[workload->group][column]);
    }
    for (size_t row = first; row < table->row_count; row++) {
        for (size_t column = 0; column < table->column_count; column++) {
            struct summary *summary = &columns[workload->group][column][row];
            summary_finish(summary);
            table->rows[row].cost[column] = summary->median;
        }
        report_row(workload->group, table, &table->rows[row]);
    }
    return true;
}

// Returns how many workloads failed.
static size_t group_measure(const struct plan *plan, enum group group, struct table *table) {
    size_t failures = 0;
    for (const struct workload *workload = workloads; workload->name; workload++) {
        if (workload->group != group || !plan_includes(plan, workload)) {
            continue;
        }
        if (table->row_count + failures == 0) {
            report_head(group, table, plan_runs(plan, group));
        }
        if (!(group_has_figures(group) ? figures_measure : workload_measure)(plan, workload,
                                                                             table)) {
            printf("| %s | failed |\n", workload->name);
            fflush(stdout);
            failures++;
        }
    }
    if (table->row_count > 1 && !group_has_figures(group)) {
        report_means(group, table);
    }
    return failures;
}

static void heading_print(const struct plan *plan) {
    printf("# The malloc benchmark\n\n%ld cores; %s parameters", sysconf(_SC_NPROCESSORS_ONLN),
           plan->preset == PRESET_VARIED ? "varied" : "standard");
    for (size_t i = 0; i < plan->setting_count; i++) {
        printf(", %s", plan->settings[i]);
    }
    puts(".");
}

static void verdicts_print(const struct table tables[GROUP_COUNT]) {
    size_t measured = 0, total = 0;
    for (enum group group = 0; group < GROUP_COUNT; group++) {
        measured += group_has_figures(group) ? 0 : tables[group].row_count;
    }
    for (const struct workload *workload = workloads; workload->name; workload++) {
        total += !group_has_figures(workload->group);
    }
    if (measured) {
        printf("\n## Targets\n\nOver %zu of the %zu workloads.\n\n", measured, total);
        targets_print(stdout, tables);
    }
}

int main(int argc, char **argv) {
    static struct plan plan;
    static struct table tables[GROUP_COUNT];
    plan_parse(&plan, argc, argv);
    for (enum group group = 0; group < GROUP_COUNT; group++) {
        plan_columns(&plan, group, &tables[group]);
    }
    if (chdir(BENCH_DIR) != 0) {
        err(EXIT_FAILURE, "%s", BENCH_DIR);
    }

    workload_output = text_format("/proc/%d/fd/%d", (int)getpid(), memory_file_new());
    heading_print(&plan);
    size_t failures = 0;
    for (enum group group = 0; group < GROUP_COUNT; group++) {
        failures += group_measure(&plan, group, &tables[group]);
    }
    verdicts_print(tables);
    if (failures) {
        errx(EXIT_FAILURE, "%zu of the workloads failed, and no figure counts them", failures);
    }
    return EXIT_SUCCESS;
}
