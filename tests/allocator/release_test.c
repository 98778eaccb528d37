#include "allocator/instalments.h"
#include "allocator/os.h"
#include "heap_check.h"
#include "memory.h"

#include <criterion/criterion.h>
#include <string.h>
#include <unistd.h>

enum { BURST_BLOCKS = 200000, BURST_SIZE = 256, PATIENCE_MS = 20000 };

static void burst(void) {
    blocks_free(blocks_make(BURST_BLOCKS, BURST_SIZE), BURST_BLOCKS, 0);
}

// The second burst shows that the memory is wanted back, so it is then kept.
static void bursts_until_kept(void) {
    for (int attempt = 0; attempt < 10 && stats_now().resident < 32 * MIB; attempt++) {
        burst();
    }
    cr_assert_geq(stats_now().resident, 32 * MIB);
}

static void wait_for_release(bool allocate_lightly) {
    for (int waited = 0; waited < PATIENCE_MS && stats_now().resident > 2 * MIB; waited += 10) {
        usleep(10000);
        if (allocate_lightly) {
            bnd_free(bnd_malloc(BURST_SIZE));
        }
    }
    cr_assert_leq(stats_now().resident, 2 * MIB);
}

Test(release, a_burst_goes_back_without_another_call) {
    size_t before = kernel_bytes("Anonymous");
    burst();
    cr_assert_lt(kernel_bytes("Anonymous"), before + 3 * MIB);
    heap_check();
}

Test(release, a_small_swing_does_not_earn_a_big_burst_its_stay) {
    size_t before = kernel_bytes("Anonymous");
    void **base = blocks_make(90, MIB);
    blocks_free(blocks_make(44, MIB), 44, 0);
    blocks_free(blocks_make(44, MIB), 44, 0);
    blocks_free(base, 90, 0);
    cr_assert_lt(kernel_bytes("Anonymous"), before + 3 * MIB);
}

Test(release, a_scattered_burst_goes_back_too) {
    enum { COPRIME_STEP = 7919 };
    size_t before = kernel_bytes("Anonymous");
    void **blocks = blocks_make(BURST_BLOCKS, BURST_SIZE);
    for (size_t index = 0; index < BURST_BLOCKS; index++) {
        bnd_free(blocks[index * COPRIME_STEP % BURST_BLOCKS]);
    }
    cr_assert_lt(kernel_bytes("Anonymous"), before + 3 * MIB);
}

Test(release, a_debt_is_paid_by_instalments_that_grow_with_the_wait) {
    cr_assert(bnd_option_set("release", "never"));
    blocks_free(blocks_make(BURST_BLOCKS, BURST_SIZE), BURST_BLOCKS, 65536 / BURST_SIZE);
    footprint_settle_idle();
    uint64_t time = os_milliseconds();
    cr_assert_eq(instalments_pay(time), 0);
    instalments_owe(IDLE_IN_POOLS, 30 * MIB);
    size_t first = instalments_pay(time);
    cr_assert(first > 0 && first < MIB);
    size_t second = instalments_pay(time + 4);
    cr_assert(second > 4 * MIB && second < 16 * MIB);
    size_t all = first + second + instalments_pay(time + 1000);
    cr_assert(all >= 30 * MIB && all < 31 * MIB);
    cr_assert_eq(instalments_pay(time + 2000), 0);
    heap_check();
}

Test(release, a_survivor_pins_only_its_page) {
    enum { PER_POOL = 65536 / BURST_SIZE };
    size_t before = kernel_bytes("Anonymous");
    void **blocks = blocks_make(BURST_BLOCKS, BURST_SIZE);
    blocks_free(blocks, BURST_BLOCKS, PER_POOL);
    bnd_trim();
    size_t pinned = (BURST_BLOCKS / PER_POOL + 1) * (size_t)getpagesize();
    cr_assert_lt(kernel_bytes("Anonymous"), before + pinned + MIB);
    for (size_t index = 0; index < BURST_BLOCKS; index += PER_POOL) {
        cr_assert_eq(((char *)blocks[index])[BURST_SIZE - 1], 1);
    }
    heap_check();
}

Test(release, kept_memory_decays_while_only_the_cache_is_hit) {
    bursts_until_kept();
    wait_for_release(true);
}

Test(release, the_thread_serves_a_sleeping_program) {
    bursts_until_kept();
    cr_assert(bnd_option_set("release_thread", "on"));
    wait_for_release(false);
}

Test(release, never_keeps_all_until_a_trim) {
    cr_assert(bnd_option_set("release", "never"));
    burst();
    cr_assert_geq(stats_now().free_resident, 45 * MIB);
    cr_assert_geq(bnd_trim(), 45 * MIB);
    cr_assert_eq(stats_now().free_resident, 0);
    cr_assert_eq(bnd_trim(), 0);
}

Test(release, eager_learns_nothing) {
    cr_assert(bnd_option_set("release", "eager"));
    for (int round = 0; round < 3; round++) {
        burst();
        cr_assert_lt(stats_now().free_resident, 512 * KIB);
    }
}
