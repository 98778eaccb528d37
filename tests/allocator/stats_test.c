#include "heap_check.h"
#include "memory.h"

#include <binned/private.h>
#include <criterion/criterion.h>
#include <errno.h>
#include <string.h>

Test(stats, follow_the_blocks) {
    void **blocks = blocks_make(3000, 64);
    void *big = bnd_malloc(MIB);
    blocks_free(blocks, 3000, 3);
    bnd_stats all = stats_now();
    cr_assert_eq(all.in_use, 1000 * 64 + MIB);
    cr_assert_eq(all.resident, all.in_use + all.cached + all.free_resident + all.metadata);

    bnd_class_stats row;
    cr_assert(bnd_class_stats_get(3, &row));
    cr_assert(row.block_size == 64 && row.pools == 3 && row.bytes.in_use == 1000 * 64);
    cr_assert_float_eq(row.occupancy, 1000.0 / 3072, 1e-9);
    cr_assert_eq(row.bytes.resident - row.bytes.metadata + row.bytes.released, 3 * 64 * KIB);
    cr_assert_not(bnd_class_stats_get(1000, &row));

    bnd_free(big);
    bnd_trim();
    cr_assert_geq(stats_now().released, MIB);
    cr_assert_geq(stats_now().peak, all.resident);
    cr_assert_lt(stats_now().resident, 300 * KIB);
}

Test(stats, resident_is_what_the_kernel_sees) {
    size_t before = kernel_bytes("Anonymous");
    blocks_free(blocks_make(100000, 500), 100000, 40);
    blocks_make(200, 50000);
    bnd_trim();
    size_t seen = kernel_bytes("Anonymous") - before;
    cr_assert(seen < stats_now().resident + 512 * KIB && seen + 512 * KIB > stats_now().resident);
}

Test(limit, is_hard_and_nearly_all_usable) {
    cr_assert(bnd_option_set("limit", "32M"));
    for (size_t size = 48; size < 2 * MIB; size *= 9) {
        void *chain = NULL;
        size_t got = 0;
        for (void **block; (block = bnd_malloc(size)); got += bnd_usable_size(block)) {
            *block = chain;
            chain = block;
        }
        cr_assert_eq(errno, ENOMEM);
        cr_assert_gt(got, 30 * MIB, "size %zu", size);
        while (chain) {
            void *next = *(void **)chain;
            bnd_free(chain);
            chain = next;
        }
    }
    cr_assert_not_null(bnd_malloc(31 * MIB));
    cr_assert_leq(stats_now().peak, 32 * MIB);
    heap_check();
}

Test(units, are_counted_and_give_pages_back) {
    static int owner;
    char *units = bnd_private_units_acquire(3, 0, &owner);
    memset(units, 1, 3 * 64 * KIB);
    cr_assert_eq(bnd_private_unit_owner(bnd_private_owners(), units + 150 * KIB), &owner);
    cr_assert_eq(stats_now().in_use, 3 * 64 * KIB);
    bnd_private_unit_discard(units, 0xffff);
    cr_assert_eq(resident_bytes(units, 64 * KIB), 0);
    cr_assert_eq(stats_now().in_use, 2 * 64 * KIB);
    cr_assert(bnd_private_unit_restore(units));
    cr_assert_eq(stats_now().in_use, 3 * 64 * KIB);
    bnd_private_unit_discard(units + 64 * KIB, 0xffff);
    bnd_private_units_release(units);
    cr_assert_eq(stats_now().in_use, 0);
    heap_check();
}
