// Each scenario of programs/ bears the failure of each call that it makes.
#include "tests/shim/check.h"
#include "tests/support/shell.h"

#include <criterion/criterion.h>

static void expect_borne(const char *before, const char *scenario, size_t least_calls) {
    struct shell_result run =
        shell("ulimit -c 0; %s " BUILD_DIR "/tests/faults-subject %s", before, scenario);
    if (run.status == STATUS_SKIPPED) {
        cr_skip_test("this machine has no seccomp notifications");
    }
    cr_assert_eq(run.status, 0, "%s%s", run.out, run.err);
    size_t calls = 0;
    size_t errors = 0;
    sscanf(run.out, "%zu calls, %zu errors", &calls, &errors); // NOLINT(cert-err34-c)
    cr_assert(calls >= least_calls && errors > 0, "%s", run.out);
}

#define FAULT_TEST(scenario, least_calls)         \
    Test(faults, scenario) {                      \
        expect_borne("", #scenario, least_calls); \
    }

FAULT_TEST(own_names, 20)
FAULT_TEST(glibc_names, 20)
FAULT_TEST(other_names, 20)
FAULT_TEST(cxx, 8)
FAULT_TEST(arenas, 20)
FAULT_TEST(scratch, 3)
FAULT_TEST(regions, 20)
FAULT_TEST(typed_pools, 7)
FAULT_TEST(owners, 40)
FAULT_TEST(listed_owners, 40)
FAULT_TEST(creation, 50)
FAULT_TEST(classes, 20)
FAULT_TEST(roots, 30)
FAULT_TEST(verified, 30)
FAULT_TEST(marking, 30)
FAULT_TEST(profiler, 10)
FAULT_TEST(release_thread, 3)
FAULT_TEST(control_thread, 3)

// The shim throws in another way when the C++ library is among the program's own.
Test(faults, cxx_in_the_program) {
    expect_borne("LD_PRELOAD=libstdc++.so.6", "cxx", 8);
}
