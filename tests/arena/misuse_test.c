// Mistakes that the library, AddressSanitizer and Valgrind must each catch.
#include "support.h"
#include "tests/support/shell.h"

#include <signal.h>

#define MISUSE BUILD_DIR "/tests/arena-misuse"

static const char *const touches[] = {"overrun",  "rollback", "spare_chunk", "reset",    "scratch",
                                      "high_end", "low_end",  "frame",       "pool_item"};
#define TOUCH_COUNT (sizeof touches / sizeof *touches)

Test(misuse, stops_with_a_message) {
    static const char *const cases[][2] = {
        {"mark_after_reset", "binned: rollback to a stale mark"},
        {"mark_after_rollback", "binned: rollback to a stale mark"},
        {"reset_in_scope", "binned: rollback to a stale mark"},
        {"zeroed_mark", "binned: rollback to a mark that was never taken"},
        {"double_free", "binned: double free of a pool's item"},
        {"other_pool", "binned: free of a pointer that is not an item of this pool"},
        {"inside_item", "binned: free of a pointer that is not an item of this pool"},
    };
    cr_assert_eq(shell(MISUSE " nothing").status, 0);
    for (size_t index = 0; index < sizeof cases / sizeof *cases; index++) {
        struct shell_result run = shell(MISUSE " %s", cases[index][0]);
        cr_expect(run.status == 128 + SIGABRT && strstr(run.err, cases[index][1]), "%s: %s",
                  cases[index][0], run.err);
    }
}

Test(misuse, is_seen_by_address_sanitizer) {
    struct shell_result clean = shell(MISUSE "-asan nothing");
    cr_assert_eq(clean.status, 0, "%s", clean.err);
    for (size_t index = 0; index < TOUCH_COUNT; index++) {
        struct shell_result run =
            shell("ASAN_OPTIONS=symbolize=0 " MISUSE "-asan %s", touches[index]);
        cr_expect(strstr(run.err, "use-after-poison"), "%s: %s", touches[index], run.err);
    }
}

// Valgrind goes on after an error, so one run counts them all.
Test(misuse, is_seen_by_valgrind) {
    struct shell_result clean = shell("valgrind -q --error-exitcode=1 " MISUSE " nothing");
    cr_assert_eq(clean.status, 0, "%s", clean.err);
    struct shell_result run =
        shell("valgrind -q " MISUSE " every_touch 2>&1 | grep -c 'Invalid write'");
    cr_assert_eq(strtoul(run.out, NULL, 10), TOUCH_COUNT, "%s", run.out);
}
