// The heap when memory or addresses run short.
#include "heap_check.h"
#include "memory.h"

#include <criterion/criterion.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { TABLE_SIZE = 1 << 20 };
static void *table[TABLE_SIZE];

static size_t fill_table(size_t size) {
    size_t count = 0;
    while (count < TABLE_SIZE && (table[count] = bnd_malloc(size))) {
        count++;
    }
    return count;
}

static size_t bytes_until_failure(size_t size) {
    size_t bytes = 0;
    while (bnd_malloc(size)) {
        bytes += size;
    }
    return bytes;
}

static void *take_the_rest(void *bytes) {
    *(size_t *)bytes = bytes_until_failure(64);
    return NULL;
}

Test(shortage, one_thread_gets_what_another_freed) {
    cr_assert(bnd_option_set("limit", "32M"));
    blocks_free(table, fill_table(64), 2);
    size_t bytes = 0;
    pthread_t thread;
    cr_assert_eq(pthread_create(&thread, NULL, take_the_rest, &bytes), 0);
    pthread_join(thread, NULL);
    cr_assert_gt(bytes, 15 * MIB);
}

Test(shortage, holes_between_big_blocks_pay_for_records) {
    const size_t limit = 200 * MIB;
    struct rlimit data = {0};
    cr_assert_eq(getrlimit(RLIMIT_DATA, &data), 0);
    data.rlim_cur = limit;
    cr_assert_eq(setrlimit(RLIMIT_DATA, &data), 0);
    size_t count = fill_table(MIB);
    blocks_free(table, count, 2);
    size_t bytes = bytes_until_failure(16);
    data.rlim_cur = data.rlim_max;
    setrlimit(RLIMIT_DATA, &data);
    cr_assert_gt(count, 100);
    cr_assert_gt(bytes, count * MIB / 2 * 85 / 100);
    heap_check();
}

Test(shortage, realloc_grows_after_a_trim) {
    cr_assert(bnd_option_set("limit", "100M"));
    void *block = bnd_malloc(60 * MIB);
    bnd_free(bnd_malloc(7 * MIB));
    cr_assert_not_null(bnd_realloc(block, 95 * MIB));
}

Test(shortage, a_failed_realloc_leaves_no_trace) {
    void *huge = bnd_malloc(60 * MIB);
    cr_assert_null(bnd_realloc(huge, 100 * MIB * MIB));
    cr_assert_lt(stats_now().peak, 61 * MIB);
    bnd_free(huge);
    cr_assert(bnd_option_set("limit", "16M"));
    cr_assert_null(bnd_realloc(bnd_malloc(MIB), 3000 * MIB));
    cr_assert_lt(stats_now().released, 32 * MIB);
    heap_check();
}

Test(shortage, a_block_with_a_split_mapping_still_grows) {
    char *block = memset(bnd_malloc(40 * MIB), 7, 40 * MIB);
    cr_assert_eq(madvise(block + MIB, MIB, MADV_DONTDUMP), 0);
    block = bnd_realloc(block, 90 * MIB);
    cr_assert(block && block[MIB] == 7 && block[40 * MIB - 1] == 7);
    heap_check();
}

Test(shortage, locked_pages_at_the_limit_keep_the_books_right) {
    cr_assert(bnd_option_set("limit", "8M"));
    size_t count = fill_table(4096);
    cr_assert_eq(mlock(table[1], 4096), 0);
    blocks_free(table, count, 16);
    bnd_trim();
    bytes_until_failure(20000);
    bytes_until_failure(4096);
    bnd_trim();
    heap_check();
}

Test(shortage, outgrown_huge_blocks_do_not_pile_up) {
    for (size_t size = 33 * MIB; size < 133 * MIB; size += MIB) {
        bnd_free(bnd_malloc(size));
        cr_assert_not_null(bnd_malloc(100 * KIB));
    }
    cr_assert_lt(stats_now().peak, 300 * MIB);
    cr_assert_lt(stats_now().released, 1024 * MIB);
    heap_check();
}

static atomic_bool trim_begun;

static void *trim(void *unused) {
    trim_begun = true;
    bnd_trim();
    return unused;
}

Test(shortage, a_child_keeps_what_was_being_released) {
    cr_assert(bnd_option_set("release", "never") && bnd_option_set("huge_pages", "off"));
    for (int round = 0; round < 3; round++) {
        bnd_free(memset(bnd_malloc(100 * MIB), 1, 100 * MIB));
        trim_begun = false;
        pthread_t thread;
        cr_assert_eq(pthread_create(&thread, NULL, trim, NULL), 0);
        while (!trim_begun) {
        }
        usleep(500);
        pid_t child = fork();
        if (!child) {
            bnd_trim();
            _exit(stats_now().resident > MIB);
        }
        int status = -1;
        waitpid(child, &status, 0);
        pthread_join(thread, NULL);
        cr_assert_eq(status, 0);
    }
}
