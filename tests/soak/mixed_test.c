#include "tests/support/shell.h"

#include <criterion/criterion.h>

Test(mixed, two_seconds_of_everything_at_once) {
    struct shell_result run = shell(BUILD_DIR "/tests/soak/mixed 2 1");
    cr_assert(run.status == 0 && !*run.err, "status %d\n%s%s", run.status, run.out, run.err);
}
