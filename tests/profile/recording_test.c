// Which blocks a profile has, and with which stacks.
#include "profiled.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

Test(recording, exact_has_every_call_at_the_size_asked_for) {
    run("export LEAK_EARLY=1; " EXACT SUBJECT "every_call");
    static const struct {
        const char *function;
        size_t bytes;
    } expected[] = {{"by_malloc", 100},
                    {"by_malloc_zero", 0},
                    {"by_malloc_big", 100001},
                    {"by_calloc", 63},
                    {"by_calloc_big", 3000003},
                    {"by_memalign", 33},
                    {"by_memalign_big", 35},
                    {"by_own_name", 37},
                    {"by_realloc_in_place", 99},
                    {"by_realloc_moving", 2100},
                    {"by_realloc_big", 50000001},
                    {"by_realloc_to_small", 11},
                    {"before_failed_realloc", 41},
                    {"early_start", 55}};
    struct heap heap = heap_read("heap");
    for (size_t index = 0; index < sizeof expected / sizeof *expected; index++) {
        expect_held(heap, expected[index].function, 1, expected[index].bytes);
    }
    cr_expect_eq(heap.count, sizeof expected / sizeof *expected);
}

static struct holding random_threads_run(const char *options, struct holding *usable) {
    struct holding model = {0};
    cr_assert_eq(sscanf(run(PROFILED "%s " SUBJECT "random_threads", options), "%lf %lf %lf",
                        &model.blocks, &model.bytes, &usable->bytes),
                 3);
    expect_held(heap_read("heap"), "resize", 0, 0);
    return model;
}

Test(recording, exact_follows_threads_that_free_each_others_blocks) {
    struct holding usable;
    struct holding model = random_threads_run("BINNED_PROFILE_EXACT=on", &usable);
    struct heap heap = heap_read("full");
    expect_held(heap, "resize", model.blocks, model.bytes);
}

Test(recording, so_does_sampling) {
    struct holding usable;
    struct holding model = random_threads_run("BINNED_PROFILE_RATE=1K", &usable);
    struct holding held = held_by(heap_read("full"), "resize");
    expect_near(held.bytes, usable.bytes, 0.03);
    expect_near(held.blocks, model.blocks, 0.2);
}

// Each site gets some 5,000 samples or more, so 8% is over five standard deviations.
Test(recording, sampling_has_no_bias) {
    run(PROFILED "BINNED_PROFILE_RATE=2K " SUBJECT "patterns");
    struct heap heap = heap_read("heap");
    expect_near(held_by(heap, "even_twin").bytes, 9600000, 0.08);
    expect_near(held_by(heap, "odd_twin").bytes, 9600000, 0.08);
    expect_near(held_by(heap, "after_trims").bytes, 10240000, 0.08);
    expect_near(held_by(heap, "near_the_rate").bytes, 10240000, 0.08);
    expect_near(held_by(heap, "big_blocks").bytes, 10240000, 0.03);
    expect_near(held_by(heap, "grown_blocks").bytes, 10240000, 0.03);
    expect_near(held_by(heap, "mixed_sizes").bytes, 10240000, 0.06);
    expect_near(held_by(heap, "mixed_sizes").blocks, 200000, 0.15);
}

// Blocks with the same stack share a record, so their sizes are added up on both sides.
Test(recording, stacks_are_those_of_the_compilers_unwinder) {
    run(EXACT SUBJECT "random_stacks");
    run("add_up() { awk '{ size = $1; $1 = \"\"; sum[$0] += size }"
        "    END { for (stack in sum) print sum[stack] stack }' | sort; }\n"
        "add_up < expected > wanted; grep '^[0-9]*: ' heap | cut -d' ' -f2,7- | add_up > found");
    cr_expect_gt(atoi(run("wc -l < wanted")), 1000);
    cr_expect_str_empty(run("comm -23 wanted found | head -3"));
}

Test(recording, plugins_that_share_addresses_keep_their_own_stacks) {
    static const char *const modes[] = {"BINNED_PROFILE_EXACT=on", "BINNED_PROFILE_RATE=64"};
    for (size_t mode = 0; mode < 2; mode++) {
        run(PROFILED "%s " SUBJECT "plugins > places", modes[mode]);
        cr_assert_str_eq(run("sort -u places | wc -l"), "1\n");
        struct heap heap = heap_read("heap");
        expect_near(held_by(heap, "allocate_in_a").bytes, 300 * 256, 0.08);
        expect_near(held_by(heap, "allocate_in_b").bytes, 300 * 512, 0.08);
        for (const struct record *at = heap.records; at < heap.records + heap.count; at++) {
            cr_expect(!strstr(at->function, "allocate_in") || !strcmp(at->caller, "plugin_use"));
        }
    }
    const char *listed = run("jeprof --text " SUBJECT "heap");
    cr_expect(strstr(listed, "allocate_in_a") && strstr(listed, "allocate_in_b"), "%s", listed);
}

Test(recording, the_smallest_stack_is_enough_even_for_a_snapshot) {
    run(EXACT "BINNED_PROFILE_PEAK=on " SUBJECT "small_stack");
    expect_held(heap_read("heap"), "on_small_stack", 1, 1000000);
}

Test(recording, a_program_that_links_the_archive_has_stacks_of_its_own_code) {
    run(EXACT "LD_PRELOAD= " PROGRAMS "archived");
    struct heap heap = heap_read("heap");
    expect_held(heap, "main", 2, 100100);
}

Test(recording, misuse_is_still_caught) {
    static const char *const cases[][2] = {{"double_free", "double free"},
                                           {"inner_free", "inside a block"}};
    for (size_t index = 0; index < 2; index++) {
        struct shell_result result = shell("ulimit -c 0; " EXACT SUBJECT "%s", cases[index][0]);
        cr_expect(result.status == 128 + SIGABRT && strstr(result.err, cases[index][1]));
    }
}

Test(recording, arena_chunks_are_charged_to_their_user) {
    double held = atof(run(EXACT SUBJECT "arenas"));
    cr_expect_gt(held, 1000000);
    cr_expect_eq(held_by(heap_read("heap"), "arena_fill").bytes, held);
    cr_expect_eq(figure("heap.json", ".arenas.bytes"), held);
    cr_expect_eq(figure("heap.json", ".arenas.peak"), 2 * held);
}

Test(leaks, a_clean_program_has_none) {
    cr_expect_str_eq(run(PROFILED "BINNED_PROFILE_LEAKS=on " PROGRAMS "cxx"),
                     "thrown and caught\n");
    cr_expect_eq(heap_read("heap").count, 0, "%s", run("cat heap"));
    cr_expect_str_eq(run("ls"), "heap\nheap.json\nheap.txt\n");
    run(PROFILED "BINNED_PROFILE_LEAKS=on " SUBJECT "footprint");
    cr_expect_eq(heap_read("heap").total.bytes, 10000000);
}

Test(leaks, a_leak_is_all_that_is_left) {
    run(PROFILED "BINNED_PROFILE_LEAKS=on " PROGRAMS "cxx leak");
    struct heap heap = heap_read("heap");
    cr_expect_eq(heap.count, 1);
    expect_held(heap, "leak_array()", 1, 100);
}

Test(leaks, totals_are_valgrinds) {
    const char *program = "sed -n s/root/x/p /etc/passwd";
    const char *expected =
        run("valgrind %s 2>&1 | tr -d , | sed -n 's/.*in use at exit: //p'", program);
    run(PROFILED "BINNED_PROFILE_LEAKS=on %s", program);
    struct holding total = heap_read("heap").total;
    char found[64];
    snprintf(found, sizeof found, "%.0f bytes in %.0f blocks\n", total.bytes, total.blocks);
    cr_expect_gt(total.blocks, 0);
    cr_expect_str_eq(found, expected);
}
