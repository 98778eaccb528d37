#include "model.h"

#include "allocator/span_shard.h"
#include "heap_check.h"
#include "memory.h"
#include "tests/support/shell.h"

#include <binned/malloc.h>
#include <criterion/criterion.h>

static size_t failures_of(uint64_t seed, size_t threads, bool may_fail) {
    return model_run((struct model_plan){seed, threads, 8, 40000 / threads, 80 * MIB, may_fail});
}

Test(model, one_thread) {
    cr_assert_eq(failures_of(1, 1, false), 0);
}

Test(model, many_threads) {
    cr_assert_eq(failures_of(2, 12, false), 0);
}

Test(model, many_threads_in_shards_of_their_own) {
    span_shards_open();
    cr_assert_eq(failures_of(6, 8, false), 0);
    cr_assert_gt(span_shards[1].blocks_taken, 0);
}

Test(model, releasing_eagerly) {
    cr_assert(bnd_option_set("release", "eager") && bnd_option_set("keep", "0"));
    cr_assert_eq(failures_of(3, 3, false), 0);
}

Test(model, never_releasing_and_without_huge_pages) {
    cr_assert(bnd_option_set("release", "never") && bnd_option_set("huge_pages", "off"));
    cr_assert_eq(failures_of(4, 2, false), 0);
}

Test(model, at_the_limit) {
    cr_assert(bnd_option_set("limit", "10M"));
    cr_assert_gt(failures_of(5, 4, true), 0);
    bnd_stats stats;
    bnd_stats_get(&stats);
    cr_assert_leq(stats.peak, 10 * MIB);
}

Test(model, at_the_limit_in_shards) {
    span_shards_open();
    cr_assert(bnd_option_set("limit", "20M"));
    cr_assert_gt(failures_of(7, 4, true), 0);
    cr_assert_leq(stats_now().peak, 20 * MIB);
}

Test(model, has_no_data_race) {
    // Without address randomisation, of which ThreadSanitizer bears less than some kernels use.
    static const char races[] = "setarch -R " BUILD_DIR "/tests/allocator-races";
    struct shell_result run =
        shell("%s 1 && BINNED_RELEASE=eager %s 2 && %s 3", races, races, races);
    cr_assert_str_empty(run.err, "%s", run.err);
    cr_assert_eq(run.status, 0);
}
