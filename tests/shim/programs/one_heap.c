// `one_heap WAY...` reaches the allocator in each way and checks that all lead to one heap.
// A way is "malloc", "linked", the path of a library to dlopen, or "close" for the last such.
#include "heap_view.h"
#include "tests/shim/check.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#pragma weak heap_view_get

enum { BLOCKS = 64, OVER_HALF = 40 * MIB };

static struct heap_view views[8];
static size_t view_count;

static struct heap_view view_of_library(void *library) {
    __typeof__(&heap_view_get) get = dlsym(library, "heap_view_get");
    if (get) {
        return get();
    }
    return (struct heap_view){
        LIBRARY_SYMBOL(library, bnd_malloc), LIBRARY_SYMBOL(library, bnd_realloc),
        LIBRARY_SYMBOL(library, bnd_free), LIBRARY_SYMBOL(library, bnd_stats_get),
        LIBRARY_SYMBOL(library, bnd_option_set)};
}

static size_t in_use(const struct heap_view *view) {
    bnd_stats stats;
    view->stats_get(&stats);
    return stats.in_use;
}

static void check_blocks_pass(const struct heap_view *from, const struct heap_view *to) {
    for (size_t size = 64; size <= MIB; size *= 16) {
        size_t before = in_use(to);
        char *blocks[BLOCKS];
        for (int i = 0; i < BLOCKS; i++) {
            CHECK((blocks[i] = from->allocate(size)));
            blocks[i][size - 1] = (char)i;
        }
        CHECK(in_use(to) >= before + BLOCKS * size && in_use(to) == in_use(from));
        for (int i = 0; i < BLOCKS; i++) {
            char *block = i % 2 ? to->resize(blocks[i], 2 * size) : blocks[i];
            CHECK(block && block[size - 1] == (char)i);
            to->release(block);
        }
        CHECK(in_use(from) == before);
    }
}

static void check_limit_is_shared(const struct heap_view *from, const struct heap_view *to) {
    CHECK(from->option_set("limit", "64M"));
    void *block = from->allocate(OVER_HALF);
    CHECK(block && !to->allocate(OVER_HALF) && errno == ENOMEM);
    from->release(block);
    CHECK((block = to->allocate(OVER_HALF)));
    to->release(block);
    CHECK(to->option_set("limit", "1G"));
}

static void *check_all_pairs(void *unused) {
    for (size_t from = 0; from < view_count; from++) {
        for (size_t to = 0; to < view_count; to++) {
            check_blocks_pass(&views[from], &views[to]);
            check_limit_is_shared(&views[from], &views[to]);
        }
    }
    return unused;
}

static void views_open(char **ways) {
    void *library = NULL;
    bool malloc_is_binned = false;
    for (; *ways; ways++) {
        CHECK(view_count < COUNT(views));
        if (strcmp(*ways, "close") == 0) {
            CHECK(library && dlclose(library) == 0);
            view_count--;
            continue;
        }
        struct heap_view *view = &views[view_count++];
        if (strcmp(*ways, "malloc") == 0) {
            *view = (struct heap_view){malloc, realloc, free, views->stats_get, views->option_set};
            malloc_is_binned = true;
        } else if (strcmp(*ways, "linked") == 0) {
            *view = heap_view_get();
        } else {
            *view = view_of_library(library = library_open(*ways, RTLD_LOCAL));
        }
        // Each is used before the next one is loaded.
        view->release(view->allocate(1));
    }
    CHECK(view_count > 0);
    size_t before = in_use(views);
    void *block = malloc(MIB);
    CHECK((in_use(views) >= before + MIB) == malloc_is_binned);
    free(block);
}

int main(int count, char **words) {
    (void)count;
    alarm(30);
    views_open(words + 1);
    check_all_pairs(NULL);

    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, check_all_pairs, NULL) == 0);
    CHECK(pthread_join(thread, NULL) == 0);

    // Fork handlers that two copies both installed would take each lock twice.
    pid_t child = fork();
    if (child == 0) {
        alarm(30);
        check_blocks_pass(&views[0], &views[view_count - 1]);
        _exit(0);
    }
    int status = 0;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
    return 0;
}
