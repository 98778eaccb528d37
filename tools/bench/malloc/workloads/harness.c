#include "harness.h"

#include "tools/bench/random.h"

#include <errno.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

static atomic_size_t scratch_total;

void *scratch_map(size_t count, size_t size) {
    size_t page = (size_t)getpagesize();
    size_t bytes = (count * size / page + 1) * page;
    void *start = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    if (start == MAP_FAILED) {
        err(EXIT_FAILURE, "cannot map %zu bytes", bytes);
    }
    scratch_total += bytes;
    return start;
}

size_t scratch_bytes(void) {
    return scratch_total;
}

const uint32_t *sequence_make(const struct params *params, size_t count) {
    uint32_t *sequence = scratch_map(count, sizeof *sequence);
    uint64_t random = params->seed;
    for (size_t i = 0; i < count; i++) {
        size_t other = params->order == ORDER_RANDOM ? random_below(&random, i + 1) : i;
        sequence[i] = sequence[other];
        sequence[other] = (uint32_t)(params->order == ORDER_LIFO ? count - 1 - i : i);
    }
    return sequence;
}

pthread_t thread_start(void *(*run)(void *), void *argument, const pthread_attr_t *attributes) {
    pthread_t thread;
    errno = pthread_create(&thread, attributes, run, argument);
    if (errno) {
        err(EXIT_FAILURE, "cannot start a thread");
    }
    return thread;
}
