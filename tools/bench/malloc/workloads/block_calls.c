// Calls: what one call on one block costs, in nanoseconds. Only a block's first byte is written.
#include "figures.h"
#include "worker.h"

#include <malloc.h>

enum { BATCH = 32 };

struct call {
    const char *name;
    size_t min, max; // of the sizes
    size_t argument; // an alignment, or what a size is divided by
    size_t rarity;   // divides the number of calls
};

// Times `make` and the free of what it made, in batches.
static inline void pairs_time(const struct params *params, const struct call *call,
                              void *(*make)(size_t size, size_t argument)) {
    struct sizes sizes;
    sizes_sample(&sizes, &(struct params){.min = call->min, .max = call->max});
    uint64_t random = params->seed;
    size_t batches = params->ops / call->rarity / BATCH + 1;
    double start = nanoseconds();
    for (size_t batch = 0; batch < batches; batch++) {
        char *blocks[BATCH];
        for (size_t i = 0; i < BATCH; i++) {
            size_t size = sizes_pick(&sizes, random_next(&random));
            blocks[i] = allocation_check(make(size, call->argument));
            *blocks[i] = 1;
        }
        for (size_t i = 0; i < BATCH; i++) {
            free(blocks[i]);
        }
    }
    figure_print((nanoseconds() - start) / (double)(batches * BATCH), "%s", call->name);
}

#define PAIRS_TIME(params, make, ...)                                            \
    const struct call make##_calls[] = {__VA_ARGS__};                            \
    for (size_t row = 0; row < sizeof make##_calls / sizeof(struct call); row++) \
    pairs_time(params, &make##_calls[row], make)

static void *aligned(size_t size, size_t alignment) {
    void *block;
    return posix_memalign(&block, alignment, size) == 0 ? block : NULL;
}

void aligned_calls_run(const struct params *params) {
    PAIRS_TIME(params, aligned, {"aligned to 64, 16 B to 1 KiB", 16, 1024, 64, 1},
               {"aligned to 4 KiB, 4 to 8 KiB", 4096, 8192, 4096, 2},
               {"aligned to 64, 8 to 256 KiB", 8200, 256 << 10, 64, 4},
               {"aligned to 4 KiB, 8 to 256 KiB", 8200, 256 << 10, 4096, 4},
               {"aligned to 2 MiB, 1 to 4 MiB", 1 << 20, 4 << 20, 2 << 20, 200});
}

static void *plain(size_t size, size_t unused) {
    (void)unused;
    return malloc(size);
}

static void *zeroed(size_t size, size_t unused) {
    (void)unused;
    return calloc(1, size);
}

static void usable_size_time(const struct params *params, size_t size, const char *name) {
    void *blocks[BATCH];
    for (size_t i = 0; i < BATCH; i++) {
        blocks[i] = allocation_check(malloc(size + size * i / BATCH));
    }
    size_t sum = 0;
    double start = nanoseconds();
    for (size_t i = 0; i < params->ops; i++) {
        sum += malloc_usable_size(blocks[i % BATCH]);
    }
    figure_print((nanoseconds() - start) / (double)params->ops, "%s", name);
    if (sum < params->ops * size) {
        errx(EXIT_FAILURE, "a block's usable size is less than was asked for");
    }
}

void block_calls_run(const struct params *params) {
    PAIRS_TIME(params, plain, {"malloc, 16 B to 1 KiB", 16, 1024, 0, 1},
               {"malloc, 1 to 8 KiB", 1024, 8192, 0, 1},
               {"malloc, 8 to 256 KiB", 8200, 256 << 10, 0, 2},
               {"malloc, 1 to 4 MiB", 1 << 20, 4 << 20, 0, 100});
    PAIRS_TIME(params, zeroed, {"calloc, 16 to 256 B", 16, 256, 0, 1},
               {"calloc, 8 to 32 KiB", 8200, 32 << 10, 0, 20});
    usable_size_time(params, 100, "malloc_usable_size, 100 B");
    usable_size_time(params, 100 << 10, "malloc_usable_size, 100 KiB");
}

static void *shrunk(size_t size, size_t divisor) {
    return realloc(allocation_check(malloc(size)), size / divisor);
}

static void *grown(size_t size, size_t divisor) {
    return realloc(allocation_check(malloc(size / divisor)), size);
}

void resizing_calls_run(const struct params *params) {
    PAIRS_TIME(params, shrunk, {"realloc to a quarter of 64 B to 4 KiB", 64, 4096, 4, 2},
               {"realloc to a quarter of 64 to 512 KiB", 64 << 10, 512 << 10, 4, 40},
               {"realloc to a half of 1 to 4 MiB", 1 << 20, 4 << 20, 2, 1000});
    PAIRS_TIME(params, grown, {"realloc to twice 16 to 512 B", 32, 1024, 2, 2},
               {"realloc to twice 8 to 64 KiB", 16400, 128 << 10, 2, 40});
}
