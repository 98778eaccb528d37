#include "heap_check.h"
#include "memory.h"

#include "tests/support/shell.h"

#include <criterion/criterion.h>
#include <stdint.h>
#include <string.h>
#include <unistd.h>

Test(big_blocks, fit_closely) {
    for (size_t size = 1; size < 64 * MIB; size += size / 37 + 1) {
        size_t slack = bnd_good_size(size) - size;
        cr_assert_leq(slack,
                      size <= 256       ? 15
                      : size <= 8 * KIB ? size / 7
                                        : size / 16,
                      "%zu", size);
    }
    cr_assert_eq(bnd_good_size(4096 + 272), 4368);
    cr_assert_eq(bnd_good_size(8192 + 32), 8192 + 64);
    cr_assert_eq(bnd_good_size(SIZE_MAX), 0);
}

Test(big_blocks, freed_neighbours_serve_a_bigger_block) {
    cr_assert(bnd_option_set("release", "never"));
    void **blocks = blocks_make(10, 2 * MIB);
    void *first = blocks[0];
    blocks_free(blocks, 10, 0);
    cr_assert_eq(bnd_malloc(19 * MIB), first);
}

Test(big_blocks, grow_and_shrink_in_place) {
    char *block = bnd_malloc(20 * KIB);
    cr_assert_eq(bnd_realloc(block, 900 * KIB), block);
    cr_assert_eq(bnd_realloc(block, 30 * KIB), block);
    cr_assert_eq(stats_now().in_use, 30 * KIB);
    cr_assert_eq(bnd_malloc(100 * KIB), block + 30 * KIB);
}

Test(big_blocks, huge_ones_move_without_being_touched) {
    char *block = bnd_malloc(64 * MIB);
    block[0] = 1;
    block[64 * MIB - 1] = 2;
    block = bnd_realloc(block, 512 * MIB);
    cr_assert(block[0] == 1 && block[64 * MIB - 1] == 2);
    cr_assert_lt(resident_bytes(block, 512 * MIB), MIB);
    heap_check();
    bnd_free(block);
    cr_assert_lt(stats_now().released, 4 * MIB, "its addresses go back too");
}

Test(big_blocks, calloc_leaves_fresh_pages_alone) {
    for (int round = 0; round < 50; round++) {
        char *block = bnd_calloc(8, MIB);
        cr_assert_eq(resident_bytes(block, 8 * MIB), 0, "round %d", round);
        block[round * 100000] = 1;
        bnd_free(block);
    }
}

Test(big_blocks, calloc_clears_and_keeps_blocks_that_get_filled) {
    size_t resident = 0;
    for (int round = 0; round < 10; round++) {
        char *block = bnd_calloc(8, MIB);
        resident = resident_bytes(block, 8 * MIB);
        cr_assert_null(memchr(block, 1, 8 * MIB));
        memset(block, 1, 8 * MIB);
        bnd_free(block);
    }
    cr_assert_geq(resident, 8 * MIB);
}

Test(big_blocks, barely_used_ones_stay_out_of_memory) {
    blocks_make(100, 256 * KIB);
    size_t before = kernel_bytes("Anonymous");
    for (int stack = 0; stack < 1000; stack++) {
        ((char *)bnd_malloc(256 * KIB))[256 * KIB - 1] = 1;
    }
    cr_assert_lt(kernel_bytes("Anonymous"), before + 1000 * 256 * KIB / 10);
}

Test(huge_pages, none_for_a_small_heap_or_when_switched_off) {
    size_t before = kernel_bytes("AnonHugePages");
    blocks_make(40000, 100);
    cr_assert_eq(kernel_bytes("AnonHugePages"), before);
    cr_assert(bnd_option_set("huge_pages", "off"));
    blocks_make(400000, 100);
    cr_assert_eq(kernel_bytes("AnonHugePages"), before);
}

Test(huge_pages, a_big_dense_heap_gets_them_and_keeps_no_advice) {
    if (shell("grep -v '\\[never]' /sys/kernel/mm/transparent_hugepage/enabled").status) {
        cr_skip_test("this system has no huge pages");
    }
    blocks_make(600000, 100);
    cr_assert_geq(kernel_bytes("AnonHugePages"), 2 * MIB);
    cr_assert_str_empty(shell("grep 'VmFlags.* hg' /proc/%d/smaps", (int)getpid()).out);
}
