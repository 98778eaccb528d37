#include "heap_check.h"
#include "memory.h"

#include <criterion/criterion.h>
#include <pthread.h>
#include <semaphore.h>
#include <string.h>
#include <unistd.h>

static sem_t parked;

static void fill_cache(void) {
    for (int round = 0; round < 6; round++) {
        for (size_t size = 64; size <= 32 * KIB; size *= 2) {
            blocks_free(blocks_make(256 * KIB / size, size), 256 * KIB / size, 0);
        }
    }
}

static void *fill_and_park(void *unused) {
    fill_cache();
    sem_post(&parked);
    pause();
    return unused;
}

static void park_threads(int count) {
    sem_init(&parked, 0, 0);
    for (int index = 0; index < count; index++) {
        pthread_t thread;
        cr_assert_eq(pthread_create(&thread, NULL, fill_and_park, NULL), 0);
        sem_wait(&parked);
    }
}

static void run_thread(void *(*run)(void *), void *argument) {
    pthread_t thread;
    cr_assert_eq(pthread_create(&thread, NULL, run, argument), 0);
    cr_assert_eq(pthread_join(thread, NULL), 0);
}

Test(caches, parked_threads_hold_little_and_starve_nobody) {
    park_threads(100);
    size_t cached = stats_now().cached;
    cr_assert_lt(cached, 48 * MIB, "each would hold over 2 MiB if it could");
    // More than once, since a cache also empties itself now and then.
    for (int round = 0; round < 100 && stats_now().cached < cached + 64 * KIB; round++) {
        blocks_free(blocks_make(1000, 80), 1000, 0);
    }
    cr_assert_geq(stats_now().cached, cached + 64 * KIB);
}

static void *free_all(void *blocks) {
    blocks_free(blocks, 100000, 0);
    return NULL;
}

Test(caches, a_thread_that_only_frees_strands_nothing) {
    void **blocks = blocks_make(100000, 200);
    run_thread(free_all, blocks);
    cr_assert_eq(stats_now().in_use, 0);
    cr_assert_lt(stats_now().cached, 256 * KIB);
    bnd_trim();
    cr_assert_eq(stats_now().cached + stats_now().free_resident, 0);
    heap_check();
}

static void *free_and_park(void *blocks) {
    blocks_free(blocks, 1000, 0);
    sem_post(&parked);
    pause();
    return NULL;
}

Test(caches, the_recycler_carries_blocks_back_to_their_allocator) {
    void **blocks = blocks_make(1000, 64);
    sem_init(&parked, 0, 0);
    pthread_t thread;
    cr_assert_eq(pthread_create(&thread, NULL, free_and_park, blocks), 0);
    sem_wait(&parked);
    void **again = blocks_make(1000, 64);
    bnd_class_stats stats;
    cr_assert(bnd_class_stats_get(3, &stats) && stats.block_size == 64);
    cr_assert_leq(stats.pools, 2);
    cr_assert_not_null(memmem(again, 1000 * sizeof *again, &blocks[100], sizeof *blocks));
}

static void *fill_then_allocate_on(void *resume) {
    fill_cache();
    sem_post(&parked);
    sem_wait(resume);
    for (int call = 0; call < 2000; call++) {
        bnd_free(bnd_malloc(64));
    }
    sem_post(&parked);
    pause();
    return NULL;
}

Test(caches, trim_reaches_another_thread_that_only_hits_its_cache) {
    sem_t resume;
    sem_init(&resume, 0, 0);
    sem_init(&parked, 0, 0);
    pthread_t thread;
    cr_assert_eq(pthread_create(&thread, NULL, fill_then_allocate_on, &resume), 0);
    sem_wait(&parked);
    bnd_trim();
    cr_assert_gt(stats_now().cached, 16 * KIB);
    sem_post(&resume);
    sem_wait(&parked);
    cr_assert_lt(stats_now().cached, 4 * KIB);
}

Test(caches, writes_to_freed_blocks_corrupt_nothing) {
    for (size_t size = 16; size < 64 * KIB; size *= 3) {
        void **blocks = blocks_make(500, size);
        blocks_free(blocks, 500, 499);
        for (size_t index = 1; index < 499; index++) {
            memset(blocks[index], 0xa5, size);
        }
        blocks_free(blocks_make(1000, size), 1000, 0);
        heap_check();
    }
}
