// Calls: what those on the whole heap cost, in nanoseconds, when it is small and when it is big.
#include "figures.h"
#include "ledger.h"
#include "worker.h"

#include <dlfcn.h>
#include <malloc.h>

#include <unistd.h>

// Each rival has its own name for these; under glibc's they would describe an empty heap.
static struct {
    int (*mallctl)(const char *name, void *old, size_t *old_size, void *value, size_t size);
    void (*mi_collect)(bool force);
    void (*mi_process_info)(size_t *, size_t *, size_t *, size_t *, size_t *, size_t *committed,
                            size_t *, size_t *);
    void (*tcmalloc_release)(void);
} rival;

static void rival_find(void) {
    *(void **)&rival.mallctl = dlsym(RTLD_DEFAULT, "mallctl");
    *(void **)&rival.mi_collect = dlsym(RTLD_DEFAULT, "mi_collect");
    *(void **)&rival.mi_process_info = dlsym(RTLD_DEFAULT, "mi_process_info");
    *(void **)&rival.tcmalloc_release = dlsym(RTLD_DEFAULT, "MallocExtension_ReleaseFreeMemory");
}

static void trim(void) {
    if (rival.mallctl) {
        rival.mallctl("thread.tcache.flush", NULL, NULL, NULL, 0);
        rival.mallctl("arena.4096.purge", NULL, NULL, NULL, 0); // 4096 stands for all
    } else if (rival.mi_collect) {
        rival.mi_collect(true);
    } else if (rival.tcmalloc_release) {
        rival.tcmalloc_release();
    } else {
        malloc_trim(0);
    }
}

static void statistics(void) {
    size_t bytes = 1, size = sizeof bytes;
    if (rival.mallctl) {
        rival.mallctl("epoch", NULL, NULL, &bytes, size);
        rival.mallctl("stats.allocated", &bytes, &size, NULL, 0);
    } else if (rival.mi_process_info) {
        rival.mi_process_info(NULL, NULL, NULL, NULL, NULL, &bytes, NULL, NULL);
    } else {
        mallinfo2();
    }
}

static void *allocate_a_little(void *unused) {
    for (size_t size = 16; size <= 1024; size *= 2) {
        free(allocation_check(malloc(size)));
    }
    return unused;
}

static void thread_run(void) {
    pthread_join(thread_start(allocate_a_little, NULL, NULL), NULL);
}

static void child_run(void) {
    pid_t child = fork();
    if (child == 0) {
        allocate_a_little(NULL);
        _exit(EXIT_SUCCESS);
    }
    child_await(child);
}

static void call_time(void (*call)(void), size_t times, const char *name, const char *heap) {
    double start = nanoseconds();
    for (size_t i = 0; i < times; i++) {
        call();
    }
    figure_print((nanoseconds() - start) / (double)times, "%s, %s heap", name, heap);
}

static void heap_time(const struct params *params, size_t bytes, size_t times, const char *heap) {
    struct ledger ledger = ledger_create(bytes, (double)params->min, params->seed);
    struct sizes sizes;
    sizes_sample(&sizes, params);
    while (ledger.bytes < bytes) {
        ledger_add(&ledger, sizes_pick(&sizes, random_next(&ledger.random)));
    }
    call_time(thread_run, params->ops, "thread start and end", heap);
    call_time(child_run, times, "fork and exit", heap);
    ledger_evict(&ledger, bytes / 2);
    call_time(statistics, times, "statistics", heap);
    call_time(trim, 1, "trim after freeing half", heap);
    call_time(trim, times, "trim again", heap);
}

void heap_calls_run(const struct params *params) {
    rival_find();
    heap_time(params, params->heap / 512, params->ops / 10 + 1, "small");
    heap_time(params, params->heap, params->ops / 200 + 1, "big");
}
