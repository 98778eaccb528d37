// What profiling costs real programs, beside jemalloc's profiler and heaptrack; and what a report
// costs, beside jeprof.
#include "tools/common/support.h"
#include "tools/compare/summary.h"

#include <getopt.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define ENVIRONMENT(...) ((const char *const[]){__VA_ARGS__, NULL})
#define SLOWDOWN_TARGET 0.02
#define SHARE_OF_JEMALLOC_TARGET 0.5
#define SPEEDUP_OVER_HEAPTRACK_TARGET 2.0

static const char usage[] =
    "Usage: make bench-profile ARGS='[--runs N] [--only sampling|exact|reports] [WORKLOAD...]'\n";

struct plan {
    const char *const *workloads;
    size_t count;
    size_t runs; // 0 for each table's own default
};

static struct allocator variant(const char *of, const char *name, const char *const *environment) {
    struct allocator allocator;
    if (!allocator_find(of, &allocator)) {
        fail("%s is not installed; make deps installs it", of);
    }
    allocator.name = name;
    allocator.environment = environment;
    return allocator;
}

static struct result *workload_compare(const char *workload, const struct allocator *variants,
                                       size_t count, size_t runs) {
    struct result *results = comparison_run(&(struct comparison){
        .arguments = ENVIRONMENT(BENCH_DIR "/profiled-workload", workload),
        .allocators = variants,
        .allocator_count = count,
        .runs = runs,
        .skip_live = true,
        .prepare = "rm -f heap.* trace.*",
        .label = workload,
    });
    if (!results) {
        exit(EXIT_FAILURE);
    }
    return results;
}

static double seconds(const struct result *result) {
    return result->metrics[METRIC_WALL].median;
}

// The median over the rounds, in each of which both ran under much the same conditions.
static double seconds_added(const struct result *with, const struct result *without) {
    struct summary added = {0};
    for (size_t run = 0; run < with->metrics[METRIC_WALL].count; run++) {
        summary_add(&added, with->metrics[METRIC_WALL].values[run] -
                                without->metrics[METRIC_WALL].values[run]);
    }
    summary_finish(&added);
    free(added.values);
    return added.median;
}

static const char *verdict(bool is_met) {
    return is_met ? "met" : "MISSED";
}

static void sampling_compare(const struct plan *plan) {
    enum { OFF, ON, RIVAL_OFF, RIVAL_ON, VARIANTS, USUAL_RUNS = 15 };
    const struct allocator variants[VARIANTS] = {
        variant("binned", "binned", NULL),
        variant("binned", "binned-sampling", ENVIRONMENT("BINNED_PROFILE=heap")),
        variant("jemalloc", "jemalloc", NULL),
        // 2^18 is Binned's default rate.
        variant("jemalloc", "jemalloc-sampling",
                ENVIRONMENT("MALLOC_CONF=prof:true,lg_prof_sample:18,prof_final:true,"
                            "prof_prefix:heap")),
    };
    printf("\n%-16s%10s%10s%10s%12s%10s%10s\n", "sampling", "binned ms", "adds ms", "adds",
           "jemalloc ms", "adds ms", "adds");
    double sums[VARIANTS] = {0};
    double slowdown = 0;
    for (size_t index = 0; index < plan->count; index++) {
        struct result *results = workload_compare(plan->workloads[index], variants, VARIANTS,
                                                  plan->runs ? plan->runs : USUAL_RUNS);
        printf("%-16s", plan->workloads[index]);
        for (int off = OFF; off < VARIANTS; off += RIVAL_OFF) {
            double added = seconds_added(&results[off + ON], &results[off]);
            double share = added / seconds(&results[off]);
            printf("%*.0f%10.1f%9.1f%%", off ? 12 : 10, 1e3 * seconds(&results[off]), 1e3 * added,
                   100 * share);
            sums[off + ON] += added;
            slowdown += off == OFF ? share / (double)plan->count : 0;
        }
        printf("\n");
        results_free(results, VARIANTS);
    }
    printf("Mean slowdown %.1f%%; the target is under %.0f%%: %s\n", 100 * slowdown,
           100 * SLOWDOWN_TARGET, verdict(slowdown < SLOWDOWN_TARGET));
    printf("Added %.1f ms in all, against jemalloc's %.1f; the target is half at most: %s\n",
           1e3 * sums[ON], 1e3 * sums[RIVAL_ON],
           verdict(sums[ON] <= SHARE_OF_JEMALLOC_TARGET * sums[RIVAL_ON]));
}

static void exact_compare(const struct plan *plan) {
    enum { OFF, EXACT, HEAPTRACK, VARIANTS, USUAL_RUNS = 3 };
    const struct allocator variants[VARIANTS] = {
        variant("binned", "binned", NULL),
        variant("binned", "binned-exact",
                ENVIRONMENT("BINNED_PROFILE=heap", "BINNED_PROFILE_EXACT=on")),
        {"heaptrack", EMPTY_LIBRARY, ENVIRONMENT("UNDER_HEAPTRACK=1"), .inert = true},
    };
    printf("\n%-16s%10s%10s%14s%10s\n", "exact", "binned ms", "exact ms", "heaptrack ms", "ratio");
    double mean = 1;
    for (size_t index = 0; index < plan->count; index++) {
        struct result *results = workload_compare(plan->workloads[index], variants, VARIANTS,
                                                  plan->runs ? plan->runs : USUAL_RUNS);
        double ratio = seconds(&results[HEAPTRACK]) / seconds(&results[EXACT]);
        printf("%-16s%10.0f%10.0f%14.0f%9.2fx\n", plan->workloads[index],
               1e3 * seconds(&results[OFF]), 1e3 * seconds(&results[EXACT]),
               1e3 * seconds(&results[HEAPTRACK]), ratio);
        mean *= pow(ratio, 1 / (double)plan->count);
        results_free(results, VARIANTS);
    }
    printf("Geometric mean %.2fx heaptrack's speed; the target is %.0fx: %s\n", mean,
           SPEEDUP_OVER_HEAPTRACK_TARGET, verdict(mean >= SPEEDUP_OVER_HEAPTRACK_TARGET));
}

static double command_seconds(const char *const *arguments, size_t runs) {
    struct allocator glibc = variant("glibc", "glibc", NULL);
    struct result *result = comparison_run(&(struct comparison){.arguments = arguments,
                                                                .allocators = &glibc,
                                                                .allocator_count = 1,
                                                                .runs = runs,
                                                                .skip_live = true,
                                                                .label = arguments[0]});
    if (!result) {
        exit(EXIT_FAILURE);
    }
    double taken = seconds(result);
    results_free(result, 1);
    return taken;
}

static void reports_compare(const struct plan *plan) {
    static const char binned[] = BENCH_DIR "/../binned", program[] = BENCH_DIR "/profile-branches";
    static const char *const depths[] = {"8", "14"};
    size_t runs = plan->runs ? plan->runs : 3;
    printf("\n%-16s%10s%10s%12s\n", "report, stacks", "text ms", "page ms", "jeprof ms");
    for (size_t index = 0; index < COUNT_OF(depths); index++) {
        command_seconds(
            ENVIRONMENT(binned, "profile", "--exact", "-o", "stacks", "--", program, depths[index]),
            1);
        printf("2^%-14s%10.0f%10.0f%12.0f\n", depths[index],
               1e3 * command_seconds(ENVIRONMENT(binned, "report", "stacks"), runs),
               1e3 * command_seconds(
                         ENVIRONMENT(binned, "report", "--html", "stacks.html", "stacks"), runs),
               1e3 * command_seconds(ENVIRONMENT("jeprof", "--text", "--lines", program, "stacks"),
                                     runs));
    }
}

int main(int argc, char **argv) {
    static const char *const programs[] = {"python", "python-malloc", "lua", "sqlite", "compile"};
    static const struct option options[] = {
        {"runs", required_argument, NULL, 'n'}, {"only", required_argument, NULL, 'o'}, {0}};
    struct plan plan = {programs, COUNT_OF(programs), 0};
    const char *only = NULL;
    for (int option; (option = getopt_long(argc, argv, "", options, NULL)) != -1;) {
        if (option == 'o' && (!strcmp(optarg, "sampling") || !strcmp(optarg, "exact") ||
                              !strcmp(optarg, "reports"))) {
            only = optarg;
        } else if (option != 'n' || !(plan.runs = strtoul(optarg, NULL, 10))) {
            fputs(usage, stderr);
            return EXIT_FAILURE;
        }
    }
    if (optind < argc) {
        plan.workloads = (const char *const *)argv + optind;
        plan.count = (size_t)(argc - optind);
    }
    // The profiles land in the current folder.
    mkdir(BENCH_DIR "/profiles", ACCESSPERMS);
    if (chdir(BENCH_DIR "/profiles")) {
        fail("cannot enter " BENCH_DIR "/profiles");
    }
    setvbuf(stdout, NULL, _IOLBF, 0);
    if (!only || !strcmp(only, "sampling")) {
        sampling_compare(&plan);
    }
    if (!only || !strcmp(only, "exact")) {
        exact_compare(&plan);
    }
    if (!only || !strcmp(only, "reports")) {
        reports_compare(&plan);
    }
    return EXIT_SUCCESS;
}
