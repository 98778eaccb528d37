#include "tests/support/shell.h"
#include "tools/bench/malloc/workloads/ledger.h"
#include "tools/bench/malloc/workloads/sizes.h"
#include "tools/bench/malloc/workloads/workload.h"

#include <criterion/criterion.h>
#include <string.h>

#define WORKLOAD BUILD_DIR "/bench/workload"
#define DRIVER BUILD_DIR "/bench/malloc"

static void failure_expect(struct shell_result result, const char *message) {
    cr_expect_eq(result.status, 1);
    cr_expect_not_null(strstr(result.err, message), "no '%s' in: %s", message, result.err);
}

Test(bench_workloads, settings_override_the_preset_in_any_letter_case) {
    const char *settings[] = {"MIN=1k", "max=1.5MiB", "mix=Powers", "ops=1001", "scale=0.5"};
    struct params params = workload_params(workload_find("Small-Heap"), PRESET_VARIED, settings, 5);
    cr_expect_eq(params.min, 1024);
    cr_expect_eq(params.max, 1536 * 1024);
    cr_expect_eq(params.mix, MIX_POWERS);
    cr_expect_eq(params.ops, 501);
    cr_expect_eq(params.threads, 3);
}

Test(bench_workloads, the_varied_preset_sets_only_what_a_workload_takes) {
    for (const struct workload *workload = workloads; workload->name; workload++) {
        char *settings = strdup(workload->varied);
        for (char *setting = strtok(settings, " "); setting; setting = strtok(NULL, " ")) {
            cr_expect(workload_takes(workload, setting), "%s %s", workload->name, setting);
        }
        free(settings);
    }
}

Test(bench_workloads, every_mix_spans_its_range_and_stays_inside) {
    for (size_t mix = MIX_LOG; mix <= MIX_HEADERS; mix++) {
        for (size_t min = 16; min < 5000; min = min * 3 + 1) {
            struct params params = {.mix = mix, .min = min, .max = min * 9, .seed = min};
            struct sizes sizes;
            sizes_sample(&sizes, &params);
            for (int i = 0; i < SIZES_COUNT; i++) {
                cr_assert(sizes.bytes[i] >= params.min && sizes.bytes[i] <= params.max);
            }
            cr_expect_lt(sizes.bytes[0], min * 3);
            cr_expect_gt(sizes.bytes[SIZES_COUNT - 1], params.max / 2);
        }
    }
}

Test(bench_workloads, a_ledger_counts_requested_bytes) {
    for (size_t order = ORDER_FIFO; order <= ORDER_RANDOM; order++) {
        struct ledger ledger = ledger_create(0, 1, order);
        for (size_t size = 101; size <= 200; size++) {
            ledger_add(&ledger, size);
        }
        cr_expect_eq(ledger.bytes, 15050);
        ledger_evict(&ledger, 5000);
        size_t left = ledger.bytes;
        cr_expect(left <= 5000 && left > 4800);
        ledger_unload(&ledger, &(struct params){.order = order, .survivors = 100});
        cr_expect_eq(ledger.kept, left);
        cr_expect_eq(ledger.bytes, 0);
    }
}

Test(bench_workloads, speed_and_waste_workloads_run_to_the_end) {
    for (const struct workload *workload = workloads; workload->name; workload++) {
        if (workload->group <= GROUP_WASTE) {
            struct shell_result result = shell(
                WORKLOAD " %s %s", workload->name,
                workload->group == GROUP_SPEED ? "blocks=7 scale=0.002" : "heap=4M wait=0.02");
            cr_expect_eq(result.status, 0, "%s: %s", workload->name, result.err);
        }
    }
}

Test(bench_workloads, an_allocator_that_gives_one_block_twice_is_caught) {
    cr_assert_eq(shell("echo 'char b[1 << 20]; void *malloc() { return b; } void free() {}"
                       " void *calloc() { return b; } void *realloc() { return b; }'"
                       " | gcc -std=gnu11 -w -shared -fPIC -x c - -o broken.so")
                     .status,
                 0);
    const char *names[] = {"temporaries", "big-heap", "realloc", "calloc-full"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        failure_expect(
            shell("LD_PRELOAD=./broken.so " WORKLOAD " %s blocks=9 ops=99 max=64K", names[i]),
            "did not hold what was written");
    }
}

Test(bench_driver, bad_arguments_are_named_before_anything_runs) {
    static const char *const cases[][2] = {
        {"sped", "no group or workload is called 'sped'"},
        {"sead=1", "sead=1: not a known parameter"},
        {"threads=0", "threads must be a whole number from 1"},
        {"min=12Q", "not '12Q'"},
        {"mix=flat", "mix cannot be 'flat'"},
        {"trees min=1K", "min (1024) is above max (64)"},
        {"trees heap=9M", "none of these workloads takes heap=9M"},
        {"--runs 0", "--runs takes a number"},
        {"--rivals glibc,other", "no allocator 'other'"},
        {"--with old=missing.so", "missing.so: No such file"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        struct shell_result result = shell(DRIVER " %s", cases[i][0]);
        failure_expect(result, cases[i][1]);
        cr_expect_str_empty(result.out);
    }
}

Test(bench_driver, runs_each_kind_of_workload_and_judges_it) {
    struct shell_result result = shell(DRIVER " --runs 1 --rivals glibc,jemalloc trees steady redis"
                                              " starts blocks=99 ops=20 heap=8M wait=0");
    cr_assert_eq(result.status, 0, "%s", result.err);
    const char *parts[] = {"| 8.0 |\n", "Over 4 of the", "on trees",
                           "on steady", "on redis",      "on starts"};
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++) {
        cr_expect_not_null(strstr(result.out, parts[i]), "no '%s' in\n%s", parts[i], result.out);
    }
}

Test(bench_driver, gives_a_row_to_each_figure_of_the_calls_and_of_scale) {
    struct shell_result result = shell(DRIVER " --runs 1 --rivals jemalloc calls scale"
                                              " ops=99 blocks=99 heap=4M threads=12");
    cr_assert_eq(result.status, 0, "%s", result.err);
    const char *parts[] = {"| malloc_usable_size, 100 B ", "| trim again, big heap ",
                           "| one free, slowest ", "| most-threads: ns to free, in full "};
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++) {
        cr_expect_not_null(strstr(result.out, parts[i]), "no '%s' in\n%s", parts[i], result.out);
    }
    cr_expect_null(strstr(result.out, "nan"), "%s", result.out);
}
