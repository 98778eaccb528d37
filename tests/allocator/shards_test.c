#include "allocator/cache.h"
#include "allocator/span_recycler.h"
#include "heap_check.h"
#include "memory.h"

#include <criterion/criterion.h>
#include <criterion/redirect.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

// Too big for a thread's cache, so that each goes to the span heap.
#define BIG (2 * MIB)

static size_t shard_of(const void *block) {
    return span_starting_at((uintptr_t)block)->shard;
}

static void *make_big_block(void *unused) {
    (void)unused;
    bnd_free(bnd_malloc(1));
    return bnd_malloc(BIG);
}

static void *block_from_new_thread(void) {
    bnd_free(bnd_malloc(BIG));
    pthread_t thread;
    void *block = NULL;
    cr_assert_eq(pthread_create(&thread, NULL, make_big_block, NULL), 0);
    cr_assert_eq(pthread_join(thread, &block), 0);
    return block;
}

Test(shards, threads_that_take_turns_share_the_main_one) {
    for (int turn = 0; turn < 100; turn++) {
        void *block = block_from_new_thread();
        cr_assert_eq(shard_of(block), MAIN_SHARD);
        bnd_free(block);
    }
}

static sem_t asked, answered;
static void *_Atomic answer;

static void *allocate_when_asked(void *unused) {
    for (answer = make_big_block(unused); sem_post(&answered), !sem_wait(&asked);) {
        answer = bnd_malloc(BIG);
    }
    return NULL;
}

Test(shards, a_thread_that_keeps_waiting_leaves_the_main_one) {
    bnd_free(bnd_malloc(BIG));
    sem_init(&asked, 0, 0);
    sem_init(&answered, 0, 0);
    pthread_t thread;
    cr_assert_eq(pthread_create(&thread, NULL, allocate_when_asked, NULL), 0);
    struct lock *main_lock = &span_shards[MAIN_SHARD].lock;
    for (int turn = 0; !sem_wait(&answered) && shard_of(answer) == MAIN_SHARD; turn++) {
        cr_assert_lt(turn, 20);
        lock_acquire(main_lock);
        sem_post(&asked);
        while (main_lock->state != LOCK_AWAITED && !span_shards[1].blocks_taken) {
            usleep(100);
        }
        lock_release(main_lock);
    }
    heap_check();
}

Test(shards, another_threads_block_grows_shrinks_and_goes_back) {
    span_shards_open();
    size_t before = stats_now().resident;
    char *block = block_from_new_thread();
    cr_assert_neq(shard_of(block), MAIN_SHARD);
    block[BIG / 2] = 7;
    block = bnd_realloc(bnd_realloc(block, 2 * BIG), BIG - KIB);
    cr_assert_eq(block[BIG / 2], 7);
    pid_t child = fork();
    bnd_free(block);
    bnd_trim();
    heap_check();
    if (!child) {
        _exit(0);
    }
    int status = -1;
    waitpid(child, &status, 0);
    cr_assert_eq(status, 0);
    cr_assert_lt(stats_now().resident, before + 256 * KIB);
    cr_assert_eq(span_shards[1].free_bytes, 0, "its segment is unmapped");
}

Test(shards, memory_that_is_free_in_one_does_not_use_up_the_limit) {
    span_shards_open();
    cr_assert(bnd_option_set("release", "never"));
    bnd_free(block_from_new_thread());
    cr_assert(bnd_option_set("limit", "5M"));
    cr_assert_not_null(bnd_malloc(BIG));
    cr_assert_not_null(bnd_malloc(BIG));
    cr_assert_null(bnd_malloc(BIG));
    heap_check();
}

Test(shards, their_holes_together_pay_for_one_big_block) {
    enum { SHARDS = 8, EACH = 6 };
    span_shards_open();
    bnd_free(bnd_malloc(BIG));
    struct span *holes[SHARDS * EACH];
    for (size_t index = 0; index < COUNT_OF(holes); index++) {
        holes[index] = span_from_shard(1 + index % SHARDS, BIG);
        cr_assert(holes[index] && span_from_shard(1 + index % SHARDS, BIG));
    }
    for (size_t index = 0; index < COUNT_OF(holes); index++) {
        span_give(holes[index]);
    }
    bnd_trim();
    struct rlimit data = {0};
    cr_assert_eq(getrlimit(RLIMIT_DATA, &data), 0);
    data.rlim_cur = data_bytes() + MIB;
    cr_assert_eq(setrlimit(RLIMIT_DATA, &data), 0);
    void *blocks[] = {bnd_malloc(64 * MIB), bnd_malloc(20 * MIB)};
    data.rlim_cur = data.rlim_max;
    setrlimit(RLIMIT_DATA, &data);
    cr_assert(blocks[0] && blocks[1]);
    heap_check();
}

Test(shards, releases_do_not_cut_a_growing_one_into_small_segments) {
    span_shards_open();
    bnd_free(bnd_malloc(BIG));
    size_t segments = 0;
    for (int round = 0; round < 500; round++) {
        segments += !span_from_shard(1, BIG)->before;
        segments += !span_from_shard(1, BIG)->before;
        struct span *passing = span_from_shard(1, BIG);
        segments += !passing->before;
        span_give(passing);
        bnd_trim();
    }
    cr_assert_lt(segments, 100);
    heap_check();
}

static void *free_block(void *block) {
    bnd_free(block);
    return NULL;
}

// Freed by another thread, when this one's shard has just asked for such blocks.
static void *block_recycled(void) {
    void *block = bnd_malloc(100 * KIB);
    cr_assert_null(span_recycler_take(thread_cache->shard));
    pthread_t thread;
    cr_assert_eq(pthread_create(&thread, NULL, free_block, block), 0);
    cr_assert_eq(pthread_join(thread, NULL), 0);
    return block;
}

Test(shards, a_recycled_block_counts_as_cached_until_a_trim) {
    block_recycled();
    cr_assert_eq(stats_now().cached, 100 * KIB);
    cr_assert_eq(stats_now().in_use, 0);
    heap_check();
    bnd_trim();
    cr_assert_eq(stats_now().cached + stats_now().free_resident, 0);
}

Test(shards, a_recycled_block_cannot_be_freed_again, .signal = SIGABRT,
     .init = cr_redirect_stderr) {
    bnd_free(block_recycled());
}
