#include "harness.h"

#include "tools/bench/random.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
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

// Reads without stdio, which would call malloc.
size_t anonymous_bytes(void) {
    static const char path[] = "/proc/self/smaps_rollup";
    static const char *const labels[] = {"\nAnonymous:", "\nSwap:"};
    char text[4096] = "";
    int file = open(path, O_RDONLY);
    if (file < 0 || read(file, text, sizeof text - 1) < 0) {
        err(EXIT_FAILURE, "%s", path);
    }
    close(file);
    size_t kibibytes = 0;
    for (size_t i = 0; i < sizeof labels / sizeof *labels; i++) {
        const char *line = strstr(text, labels[i]);
        if (!line) {
            errx(EXIT_FAILURE, "%s has no line %s", path, labels[i] + 1);
        }
        kibibytes += strtoul(line + strlen(labels[i]), NULL, 10);
    }
    return kibibytes * 1024;
}

double nanoseconds(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

void child_await(pid_t child) {
    int status;
    if (child < 0 || waitpid(child, &status, 0) != child || status != 0) {
        errx(EXIT_FAILURE, "a forked child failed");
    }
}
