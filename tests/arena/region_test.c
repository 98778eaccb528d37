#include "support.h"

#include <binned/arena.h>
#include <sys/mman.h>
#include <unistd.h>

enum { PAGES = 64 };

// The kernel reads the byte, and refuses where the program would fault.
static bool is_readable(const char *address, const int pipe_ends[2]) {
    char byte = 0;
    return write(pipe_ends[1], address, 1) == 1 && read(pipe_ends[0], &byte, 1) == 1;
}

Test(region, follows_a_model) {
    size_t page = (size_t)getpagesize();
    bnd_region *region = bnd_region_reserve(PAGES * page - 1, 0);
    char *base = region->base;
    int pipe_ends[2];
    cr_assert_eq(pipe(pipe_ends), 0);
    bool model[PAGES] = {0};
    uint64_t random = 1;
    for (int step = 0; step < 300; step++) {
        size_t start = random_below(&random, 2 * PAGES - 16) * page / 2;
        size_t end = start + random_below(&random, 18) * page / 2;
        bool commits = random_below(&random, 3) == 0;
        cr_assert(commits ? bnd_region_commit(region, start, end - start) == base + start
                          : bnd_region_decommit(region, start, end - start));
        size_t committed = 0;
        for (size_t index = 0, at = 0; index < PAGES; index++, at += page) {
            bool had = model[index];
            model[index] = commits ? had || (start < end && at < end && at + page > start)
                                   : had && !(at >= start && at + page <= end);
            cr_assert_eq(is_readable(base + at, pipe_ends), model[index]);
            if (model[index]) {
                cr_assert_eq(base[at], had);
                base[at] = true;
                committed += page;
            }
        }
        cr_assert_eq(region->committed, committed);
        cr_assert_lt(heap_in_use() - committed, 2 * KIB);
    }
    bnd_region_release(region);
    cr_assert_eq(heap_in_use(), 0);
    cr_assert_eq(madvise(base, page, MADV_NORMAL), -1, "the addresses are given up");
}

Test(region, only_committed_pages_meet_the_limit) {
    cr_assert(bnd_option_set("limit", "16M"));
    bnd_region *region = bnd_region_reserve(64 * KIB * MIB, KIB * MIB);
    cr_assert_eq((uintptr_t)region->base % (KIB * MIB), 0);
    cr_assert_not_null(bnd_region_commit(region, 0, 12 * MIB));
    assert_refused(bnd_region_commit(region, 0, 17 * MIB), ENOMEM);
    assert_refused(bnd_malloc(8 * MIB), ENOMEM);
    cr_assert(bnd_region_decommit(region, MIB, region->size - MIB));
    cr_assert_not_null(bnd_malloc(8 * MIB));
    assert_refused(bnd_region_commit(region, 0, 12 * MIB), ENOMEM);
    cr_assert_eq(region->committed, MIB);
}

Test(region, refuses_bad_ranges) {
    assert_refused(bnd_region_reserve(0, 0), EINVAL);
    assert_refused(bnd_region_reserve(SIZE_MAX, 0), ENOMEM);
    assert_refused(bnd_region_reserve(SIZE_MAX / 32, 0), ENOMEM);
    assert_refused(bnd_region_reserve(1, SIZE_MAX), ENOMEM);
    bnd_region *region = bnd_region_reserve(MIB, 0);
    cr_assert_not_null(bnd_region_commit(region, 0, MIB));
    assert_refused(bnd_region_commit(region, MIB, 1), ENOMEM);
    assert_refused(bnd_region_commit(region, 2, SIZE_MAX), ENOMEM);
    assert_refused(bnd_region_decommit(region, 1, MIB), EINVAL);
    assert_refused(bnd_region_decommit(region, SIZE_MAX, 2), EINVAL);
    cr_assert_eq(region->committed, MIB);
}
