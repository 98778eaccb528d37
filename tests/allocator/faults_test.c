// The linker sends the allocator's calls of the OS boundary through here, where they can be failed.
// tests/faults fails them one at a time.
#include "heap_check.h"
#include "memory.h"
#include "model.h"

#include "allocator/release.h"
#include "allocator/span_free.h"

#include <criterion/criterion.h>
#include <errno.h>

static _Atomic size_t calls;
static bool is_failing;
static size_t failure_period = 3;
static void (*before_next_call)(void);

static bool fails(void) {
    void (*interruption)(void) = before_next_call;
    if (interruption) {
        before_next_call = NULL;
        interruption();
    }
    return is_failing && calls++ % failure_period == 0;
}

#define FALLIBLE(type, name, failure, parameters, arguments)  \
    type __real_##name parameters;                            \
    type __wrap_##name parameters;                            \
    type __wrap_##name parameters {                           \
        return fails() ? (failure) : __real_##name arguments; \
    }

// NOLINTBEGIN(bugprone-macro-parentheses)
FALLIBLE(uintptr_t, os_map, 0, (size_t size, size_t alignment, uintptr_t hint),
         (size, alignment, hint))
FALLIBLE(void *, os_map_metadata, NULL, (size_t size, size_t alignment), (size, alignment))
FALLIBLE(bool, os_unmap, false, (struct range range), (range))
FALLIBLE(int, os_extend, ENOMEM, (struct range range, size_t size), (range, size))
FALLIBLE(bool, os_remap, false, (struct range from, struct range to), (from, to))
FALLIBLE(bool, os_discard, false, (struct range range), (range))
FALLIBLE(bool, os_populate, false, (struct range range), (range))
FALLIBLE(bool, os_advise_huge, false, (struct range range, bool wanted), (range, wanted))
// NOLINTEND(bugprone-macro-parentheses)

static void run_model_with_failures(void) {
    is_failing = true;
    cr_assert(bnd_option_set("release", "eager"));
    model_run((struct model_plan){6, 3, 4, 8000, 80 * MIB, true});
    cr_assert_gt(calls, 1000);
    is_failing = false;
    cr_assert_eq(model_run((struct model_plan){7, 1, 1, 8000, 80 * MIB, false}), 0);
}

Test(faults, every_third_call_fails_under_the_model) {
    run_model_with_failures();
}

Test(faults, every_third_call_fails_with_the_shards_open) {
    span_shards_open();
    run_model_with_failures();
}

Test(faults, refused_spans_are_left_alone_after_scattered_frees) {
    enum { ROUNDS = 1000 };
    cr_assert(bnd_option_set("huge_pages", "off"));
    void *big = bnd_malloc(30 * MIB);
    release_note_scattered(true);
    is_failing = true;
    failure_period = 1;
    bnd_free(big);
    for (int round = 0; round < ROUNDS; round++) {
        bnd_free(bnd_malloc(2 * MIB));
    }
    cr_assert_lt(calls, ROUNDS / 10);
}

static struct span *rivals_segment;

static void add_segment_in_another_shard(void) {
    rivals_segment = span_from_shard(1, 32 * MIB);
}

Test(faults, segments_are_still_unmapped_after_two_shards_took_the_last_one) {
    span_shards_open();
    void *block = NULL;
    while (segment_is_affordable()) {
        cr_assert_not_null(block = bnd_malloc(32 * MIB));
    }
    bnd_free(block);
    bnd_trim();
    before_next_call = add_segment_in_another_shard;
    block = bnd_malloc(32 * MIB);
    cr_assert(block && rivals_segment);
    bnd_free(block);
    span_give(rivals_segment);
    bnd_trim();
    cr_assert(segment_is_affordable());
}
