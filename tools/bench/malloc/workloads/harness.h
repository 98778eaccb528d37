// What workloads need besides malloc: memory of their own, and threads.
#pragma once

#include "params.h"

#include <err.h>
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>

// Zeroed memory for the workload's own records, straight from the kernel, so that it neither
// shapes the heap nor differs between allocators. It is resident at once, and is never freed.
void *scratch_map(size_t count, size_t size);

// How much of that there is.
size_t scratch_bytes(void);

// The numbers below `count`, in the order given by params->order.
const uint32_t *sequence_make(const struct params *params, size_t count);

// `attributes` may be NULL.
pthread_t thread_start(void *(*run)(void *), void *argument, const pthread_attr_t *attributes);

// Exits with a message unless `child`, the result of a fork, ends well.
void child_await(pid_t child);

// The process's anonymous memory, counted from the page tables, which is exact.
size_t anonymous_bytes(void);

// On the monotonic clock.
double nanoseconds(void);

static inline void *allocation_check(void *block) {
    if (__builtin_expect(!block, 0)) {
        errx(EXIT_FAILURE, "out of memory");
    }
    return block;
}
