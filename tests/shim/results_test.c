// What the calls return and print.
#include "check.h"
#include "subject.h"

#include <regex.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

PROBE_TEST(results, blocks_are_unique_and_aligned)
PROBE_TEST(results, realloc_to_zero)
PROBE_TEST(results, realloc_keeps_contents)
PROBE_TEST(results, impossible_sizes)
PROBE_TEST(results, sizes_that_the_kernel_refuses)
PROBE_TEST(results, alignments)
PROBE_TEST(results, odd_alignments)
PROBE_TEST(results, posix_memalign_rules)
PROBE_TEST(results, usable_size)
PROBE_TEST(results, mallinfo_figures)
PROBE_TEST(results, mallopt_accepts)
PROBE_TEST(results, mallopt_trim_threshold)
PROBE_TEST(results, no_false_double_free)

enum { HELD = 32 * MIB };

// The extended regular expressions must match whole lines, in this order.
static void expect_lines(const char *report, const char *const shapes[]) {
    const char *pattern = "";
    for (; *shapes; shapes++) {
        pattern = text("%s(.*\n)?%s\n", pattern, *shapes);
    }
    regex_t expression;
    cr_assert_eq(regcomp(&expression, text("^%s$", pattern), REG_EXTENDED | REG_NOSUB), 0);
    cr_expect_eq(regexec(&expression, report, 0, NULL, 0), 0, "not glibc's format:\n%s", report);
    regfree(&expression);
}

static void expect_about_held(const char *report, const char *section, const char *label) {
    const char *start = strstr(report, section);
    cr_assert(start && (start = strstr(start, label)), "no %s in:\n%s", label, report);
    size_t bytes = strtoull(start + strlen(label), NULL, 10);
    cr_expect(bytes >= HELD && bytes < HELD + HELD / 4, "%s%zu", label, bytes);
}

#define COLUMN "[ 0-9]{10}"
#define NUMBER "\"[0-9]+\""

Test(results, malloc_stats) {
    const char *report = probe("malloc_stats_text %d", HELD).err;
    expect_lines(report, (const char *[]){
                             "Arena 0:\nsystem bytes     = " COLUMN "\nin use bytes     = " COLUMN,
                             "Total \\(incl\\. mmap\\):",
                             "system bytes     = " COLUMN,
                             "in use bytes     = " COLUMN,
                             "max mmap regions = " COLUMN,
                             "max mmap bytes   = " COLUMN,
                             NULL,
                         });
    expect_about_held(report, "Total", "system bytes     =");
    expect_about_held(report, "Total", "in use bytes     =");
}

Test(results, malloc_info) {
    const char *report = probe("malloc_info_text %d", HELD).err;
    expect_lines(report, (const char *[]){
                             "<malloc version=\"1\">\n<heap nr=\"0\">\n<sizes>",
                             "</sizes>",
                             "</heap>",
                             "<total type=\"fast\" count=" NUMBER " size=" NUMBER "/>",
                             "<total type=\"rest\" count=" NUMBER " size=" NUMBER "/>",
                             "<total type=\"mmap\" count=" NUMBER " size=" NUMBER "/>",
                             "<system type=\"current\" size=" NUMBER "/>",
                             "<system type=\"max\" size=" NUMBER "/>",
                             "<aspace type=\"total\" size=" NUMBER "/>",
                             "<aspace type=\"mprotect\" size=" NUMBER "/>",
                             "</malloc>",
                             NULL,
                         });
    expect_about_held(report, "</heap>", "<system type=\"current\" size=\"");
}

Test(results, malloc_trim_releases_every_free_page) {
    FOR_WORDS(size, "64", "1000", "5000", "20000", "300000") {
        probe("trim %s", size);
        probe_with("BINNED_RELEASE=never", text("trim %s", size));
    }
}

static void expect_fault(const char *arguments, const char *fault) {
    struct shell_result result = probe_try("", arguments);
    char address[32] = "";
    const char *announced = strstr(result.out, "address ");
    cr_assert(announced && sscanf(announced, "address %31s", address) == 1, "%s", result.out);
    bool is_reported = strncmp(result.err, "binned: ", strlen("binned: ")) == 0 &&
                       strstr(result.err, fault) && strstr(result.err, address) &&
                       occurrences(result.err, "\n") == 1;
    cr_expect(result.status == 128 + SIGABRT && (is_reported || getenv("TEST_PRELOAD")),
              "probe %s ended with %d, for %s: %s", arguments, result.status, address, result.err);
}

Test(results, double_free_aborts) {
    FOR_WORDS(size, "0", "16", "100", "1000", "4096", "8192", "8193", "20000", "65536", "300000",
              "3000000", "40000000", "200000000") {
        FOR_WORDS(between, "nothing", "one_free", "many_frees", "trim", "thread_exit") {
            expect_fault(text("double_free %s %s", size, between), "double free");
        }
    }
}

Test(results, free_inside_a_block_aborts) {
    static const size_t sizes[] = {32, 48, 100, 1000, 4096, 8192, 20000, 300000, 40 * MIB};
    for (size_t i = 0; i < COUNT(sizes); i++) {
        const size_t offsets[] = {1, 8, 16, sizes[i] / 32 * 16, 4 * KIB, 64 * KIB};
        for (size_t j = 0; j < COUNT(offsets) && offsets[j] < sizes[i]; j++) {
            expect_fault(text("free_inside %zu %zu", sizes[i], offsets[j]), "inside a block");
        }
    }
}

Test(results, foreign_blocks_go_back_to_glibc) {
    probe("foreign_blocks " PROBE_DIR "/plugin.so");
}

Test(results, glibc_rejects_garbage) {
    struct shell_result result = probe_try("", "free_garbage");
    cr_assert_eq(result.status, 128 + SIGABRT);
    cr_assert(strstr(result.err, "free(): invalid pointer"), "%s", result.err);
}

Test(results, the_next_allocator_is_called_with_no_lock_held) {
    must("LD_PRELOAD=%s:" PROBE_DIR "/next_allocator.so " PROBE_DIR "/probe next_allocator",
         subject());
}
