#include "tools/bench/malloc/driver/targets.h"

#include <criterion/criterion.h>
#include <string.h>

#define MIB MEBIBYTE

// Two rivals, and a third library that beats them all but is only shown.
static const struct table sample = {
    .columns = {{.name = "binned"}, {.name = "glibc"}, {.name = "jemalloc"}, {.name = "shown"}},
    .column_count = 4,
    .rival_count = 2,
    .rows = {{.name = "first", .cost = {1, 8, 2, 0.1}, .peak = {114 * MIB, 50 * MIB, 100 * MIB}},
             {.name = "second", .cost = {4, 3, 6, 0.1}, .peak = {16 * MIB, 10 * MIB, 90 * MIB}}},
    .row_count = 2,
};

// What is printed when `table` is the only group, without spaces.
static const char *verdicts(enum group group, const struct table *table) {
    static struct table tables[GROUP_COUNT];
    static char text[4096];
    tables[group] = *table;
    FILE *out = fmemopen(text, sizeof text, "w");
    targets_print(out, tables);
    fclose(out);
    for (char *space; (space = strchr(text, ' '));) {
        memmove(space, space + 1, strlen(space));
    }
    return text;
}

static void line_expect(const char *text, const char *line) {
    cr_expect_not_null(strstr(text, line), "no %s in\n%s", line, text);
}

Test(bench_targets, the_best_rival_is_chosen_for_each_workload) {
    cr_expect_eq(row_best(&sample, &sample.rows[0]), 2);
    cr_expect_eq(row_best(&sample, &sample.rows[1]), 1);
    double gain = table_gain(&sample, BEST_RIVAL);
    cr_expect_float_eq(gain * gain, 2 * 0.75, 1e-9);
}

Test(bench_targets, speed) {
    const char *text = verdicts(GROUP_SPEED, &sample);
    line_expect(text, "|glibc|atleast2.00x|met|2.449x|");
    line_expect(text, "|jemalloc|atleast2.00x|missed|1.732x|");
    line_expect(text, "|atleast0.90x|missed|0.750xonsecond|");
    line_expect(text, "|atmost1.10x|missed|1.200xonsecond|");
    cr_expect_null(strstr(text, "shown"));
    cr_expect_null(strstr(text, "Waste"));
}

Test(bench_targets, waste) {
    const char *text = verdicts(GROUP_WASTE, &sample);
    line_expect(text, "eachworkload|jemalloc|atmost0.50x|missed|0.667xonsecond|");
    line_expect(text, "mean|glibc|atmost0.50x|met|0.408x|");
    line_expect(text, "mean|jemalloc|atmost0.50x|missed|0.577x|");
}

Test(bench_targets, programs_name_every_miss_against_glibcs_peak) {
    line_expect(verdicts(GROUP_PROGRAMS, &sample),
                "|glibc|atmost1.05x|missed|2.240xonfirst,1.400xonsecond|");
}

Test(bench_targets, a_target_whose_rival_did_not_run_is_left_out) {
    struct table glibc_only = sample;
    glibc_only.rival_count = 1;
    cr_expect_null(strstr(verdicts(GROUP_WASTE, &glibc_only), "jemalloc"));
}

Test(bench_targets, startup_is_held_against_the_empty_library) {
    struct table table = sample;
    table.columns[2].name = EMPTY_NAME;
    line_expect(verdicts(GROUP_STARTUP, &table), "|empty|atmost1.05x|met|0.667xonsecond|");
}
