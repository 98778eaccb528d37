// Runs each workload and its rival in turn, and prints the medians beside the targets.
// Arguments: the names of workloads (without any, all but `scale`, which takes 3 GiB), --runs=COUNT
// and --plot=FILE.
#include "harness.h"
#include "plot.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MEBIBYTE 0x1p20
enum { USUAL_RUNS = 3, MOST_RUNS = 99 };

struct row {
    const char *name;
    const char *unit;
    const char *rival;          // a program's suffix, or NULL
    double target;              // the least ratio to the rival; without a rival, the most cost
    const char *rival_workload; // if it is not `name`
};

static const struct row rows[] = {
    {"random", "ms", "boehm", 5, NULL},
    {"tree", "ms", "boehm", 2, NULL},
    {"levels", "ms", "boehm", 2, NULL},
    {"list", "ms", "boehm", 0, NULL},
    {"array", "ms", "boehm", 0, NULL},
    {"churn-32k", "ns", "boehm", 3, NULL},
    {"churn-1m", "ns", "boehm", 3, NULL},
    {"churn-10m", "ns", "boehm", 3, NULL},
    {"ring", "ns", "boehm", 0, NULL},
    {"classes", "ns", "boehm", 0, NULL},
    {"trees", "ns", "boehm", 0, NULL},
    {"threads", "ns", "boehm", 0, NULL},
    {"plain", "ns", "gobject", 10, NULL},
    {"hooks", "ns", "gobject", 10, NULL},
    {"buffers", "ns", "gobject", 10, NULL},
    {"hooks+buffers", "ns", "gobject", 10, NULL},
    {"weak", "ns", "gobject", 0, NULL},
    {"subobjects", "ns", "gobject", 0, NULL},
    {"names", "ns", NULL, 0, NULL},
    {"class-of-few", "ns", "gobject", 0, NULL},
    {"class-of-many", "ns", "gobject", 0, NULL},
    {"field-of-few", "ns", "gobject", 0, NULL},
    {"field-of-many", "ns", "gobject", 0, NULL},
    {"clusters", "ms", "binned", 10, "unclustered"},
    {"permanent", "ms", "binned", 10, "unclustered"},
    {"overhead", "B", NULL, 9, NULL},
};

// Reads the numbers that a workload prints: any of its own, then its cost and its peak.
static void workload_run(const char *program, const char *workload, double *numbers, size_t count) {
    char *command;
    require(asprintf(&command, "'%s/gc-%s' %s", BENCH_DIR, program, workload) > 0, "no memory");
    FILE *output = popen(command, "r");
    size_t read = 0;
    while (output && read < count && fscanf(output, "%lf", &numbers[read]) == 1) {
        read++;
    }
    require(output && pclose(output) == 0 && read == count, command);
    free(command);
}

static const char *verdict(bool met) {
    return met ? "met" : "MISSED";
}

static bool peak_is_level(double ours, double boehms) {
    return ours <= boehms * 1.1 + 4 * MEBIBYTE;
}

static void row_run(const struct row *row, size_t runs) {
    double samples[4][MOST_RUNS]; // our cost and peak, then the rival's
    for (size_t run = 0; run < runs; run++) {
        double numbers[4] = {0};
        workload_run("binned", row->name, numbers, 2);
        if (row->rival) {
            workload_run(row->rival, row->rival_workload ? row->rival_workload : row->name,
                         numbers + 2, 2);
        }
        for (size_t kind = 0; kind < 4; kind++) {
            samples[kind][run] = numbers[kind];
        }
    }
    double cost = quantile(samples[0], runs, 0.5);
    double peak = quantile(samples[1], runs, 0.5);
    double rival_cost = quantile(samples[2], runs, 0.5);
    double rival_peak = quantile(samples[3], runs, 0.5);
    printf("%-14s %8.2f %-2s", row->name, cost, row->unit);
    if (!row->rival) {
        printf(row->target > 0 ? "  under %.0f: %s\n" : "\n", row->target,
               verdict(cost < row->target));
        return;
    }
    printf(" %8.2f %-11s %5.1fx", rival_cost,
           row->rival_workload ? row->rival_workload : row->rival, rival_cost / cost);
    printf(row->target > 0 ? "  %2.0fx %-6s" : "            ", row->target,
           verdict(rival_cost / cost >= row->target));
    if (strcmp(row->rival, "boehm") == 0) {
        printf("  %4.0f %4.0f %s", peak / MEBIBYTE, rival_peak / MEBIBYTE,
               verdict(peak_is_level(peak, rival_peak)));
    }
    printf("\n");
}

// Returns whether the losses meet the target.
static bool frames_print(const char *name, const double *numbers) {
    static double losses[FRAMES];
    size_t count = 0;
    size_t preempted = 0;
    for (size_t frame = 0; frame < FRAMES; frame++) {
        preempted += numbers[frame] < 0;
        if (numbers[frame] > 0) {
            losses[count++] = numbers[frame];
        }
    }
    require(count > 0, "every frame was preempted");
    double rare = quantile(losses, count, 0.999);
    double worst = quantile(losses, count, 1);
    printf("%-14s %8.0f %8.0f %8.0f %8.0f %6zu %9zu %8.0f\n", name, quantile(losses, count, 0.5),
           quantile(losses, count, 0.99), rare, worst, count, preempted,
           numbers[FRAMES + 1] / MEBIBYTE);
    return rare < 600 && worst <= 1000;
}

static void frames_run(const char *name, const char *plot) {
    static double binned[FRAMES + 2];
    static double boehm[FRAMES + 2];
    workload_run("binned", name, binned, FRAMES + 2);
    workload_run("boehm", name, boehm, FRAMES + 2);
    printf("\n%-8s us lost median      99%%    99.9%%    worst frames preempted peak MiB\n", name);
    bool met = frames_print("binned", binned);
    frames_print("boehm", boehm);
    printf("99.9%% under 600 us and none over 1 ms: %s; peak: %s\n", verdict(met),
           verdict(peak_is_level(binned[FRAMES + 1], boehm[FRAMES + 1])));
    require(!plot || plot_write(plot, binned, boehm), "the plot could not be written");
}

static void scale_run(size_t runs) {
    enum { SIZES = 2, COLUMNS = 5 };
    static const char *const names[SIZES] = {"scale-5m", "scale-50m"};
    double samples[SIZES][COLUMNS][MOST_RUNS];
    for (size_t run = 0; run < SIZES * runs; run++) {
        double numbers[COLUMNS + 1] = {0};
        workload_run("binned", names[run % SIZES], numbers, COLUMNS + 1);
        for (size_t column = 0; column < COLUMNS; column++) {
            samples[run % SIZES][column][run / SIZES] = numbers[column];
        }
    }
    printf("\nns an object      build     churn      tree    random metadata %%\n");
    for (size_t size = 0; size < SIZES; size++) {
        printf("%-13s", names[size]);
        for (size_t column = 0; column < COLUMNS; column++) {
            printf(" %9.2f", quantile(samples[size][column], runs, 0.5));
        }
        printf("\n");
    }
}

static bool is_chosen(const char *name, char **names, size_t count) {
    bool chosen = count == 0;
    for (size_t index = 0; index < count; index++) {
        chosen |= strcmp(names[index], name) == 0;
    }
    return chosen;
}

int main(int argc, char **argv) {
    size_t runs = USUAL_RUNS;
    const char *plot = NULL;
    size_t name_count = 0;
    for (int index = 1; index < argc; index++) {
        if (strncmp(argv[index], "--plot=", strlen("--plot=")) == 0) {
            plot = strchr(argv[index], '=') + 1;
        } else if (sscanf(argv[index], "--runs=%zu", &runs) != 1) {
            argv[name_count++] = argv[index];
        }
    }
    require(runs >= 1 && runs <= MOST_RUNS, "--runs takes a number from 1 to 99");
    setlinebuf(stdout);
    printf("workload         binned       rival              ratio  target      peak MiB\n");
    size_t found = 0;
    for (const struct row *row = rows; row < rows + sizeof rows / sizeof *rows; row++) {
        if (is_chosen(row->name, argv, name_count)) {
            row_run(row, runs);
            found++;
        }
    }
    if (is_chosen("frames", argv, name_count)) {
        frames_run("frames", plot);
        found++;
    }
    if (is_chosen("tangled", argv, name_count)) {
        frames_run("tangled", NULL);
        found++;
    }
    if (name_count && is_chosen("scale", argv, name_count)) {
        scale_run(runs);
        found++;
    }
    require(found >= name_count, "a name is not a workload's; run without any to see them all");
    return EXIT_SUCCESS;
}
