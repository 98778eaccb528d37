// mixed SECONDS [SEED]: runs all of the jobs at once, each time on a new thread. It stops ten times
// to check the whole heap, and at the end that memory has stayed level.
#include "jobs.h"
#include "tests/allocator/heap_check.h"
#include "tests/allocator/memory.h"
#include "tests/allocator/model.h"
#include "tools/bench/random.h"

#include <binned/objects.h>
#include <pthread.h>
#include <time.h>
#include <unistd.h>

enum { STRETCHES = 10, HANG_SECONDS = 100 };
// By this much may the best of the last three stretches exceed the worst of the first five.
#define GROWTH_ALLOWED (2 * MIB)

static struct lane {
    const struct job *job;
    uint64_t random;
    size_t runs;
    pthread_t thread;
} lanes[JOB_COUNT];

static _Atomic bool stretch_is_over;

static void *job_run(void *argument) {
    struct lane *lane = argument;
    lane->job->run(random_below(&lane->random, UINT64_MAX));
    lane->runs++;
    return NULL;
}

static void *lane_run(void *lane) {
    do {
        pthread_t thread;
        REQUIRE(!pthread_create(&thread, NULL, job_run, lane) && !pthread_join(thread, NULL));
    } while (!stretch_is_over);
    return NULL;
}

static void stretch_run(double seconds, bool has_release_thread) {
    alarm((unsigned)seconds + HANG_SECONDS);
    stretch_is_over = false;
    REQUIRE(bnd_option_set("release_thread", has_release_thread ? "on" : "off"));
    for (struct lane *lane = lanes; lane < lanes + JOB_COUNT; lane++) {
        REQUIRE(!pthread_create(&lane->thread, NULL, lane_run, lane));
    }
    usleep((useconds_t)(seconds * 1e6));
    REQUIRE(bnd_option_set("release_thread", "off"));
    stretch_is_over = true;
    for (struct lane *lane = lanes; lane < lanes + JOB_COUNT; lane++) {
        REQUIRE(!pthread_join(lane->thread, NULL));
    }
    bnd_collect();
    bnd_gc_stats collector;
    bnd_gc_stats_get(&collector);
    while (thread_count() > 1 + collector.marker_threads) {
        usleep(1000);
    }
}

// What the process holds besides the model's blocks, which stay from one stretch to the next.
struct surplus {
    ssize_t by_statistics;
    ssize_t by_kernel;
};

static struct surplus surplus_measure(int stretch) {
    bnd_trim();
    ssize_t live = (ssize_t)model_check();
    model_touch();
    struct surplus surplus = {(ssize_t)stats_now().resident - live,
                              (ssize_t)kernel_bytes("Anonymous") - live};
    printf("%7d %12zd %12zd %12zd\n", stretch + 1, live / 1024, surplus.by_statistics / 1024,
           surplus.by_kernel / 1024);
    return surplus;
}

static bool is_level(const struct surplus *surpluses) {
    bool by_statistics = false;
    bool by_kernel = false;
    for (const struct surplus *early = surpluses; early < surpluses + STRETCHES / 2; early++) {
        for (const struct surplus *late = surpluses + STRETCHES - 3; late < surpluses + STRETCHES;
             late++) {
            by_statistics |= late->by_statistics - early->by_statistics <= (ssize_t)GROWTH_ALLOWED;
            by_kernel |= late->by_kernel - early->by_kernel <= (ssize_t)GROWTH_ALLOWED;
        }
    }
    return by_statistics && by_kernel;
}

int main(int count, char **arguments) {
    double seconds = count > 1 ? strtod(arguments[1], NULL) : 0;
    if (!(seconds > 0 && seconds <= 36000)) {
        fputs("usage: mixed SECONDS [SEED], for up to ten hours\n", stderr);
        return EXIT_FAILURE;
    }
    uint64_t seed = count > 2 ? strtoull(arguments[2], NULL, 10) : (uint64_t)time(NULL);
    setlinebuf(stdout);
    printf("seed %llu; in KiB:\n%7s %12s %12s %12s\n", (unsigned long long)seed, "stretch",
           "blocks", "rest of heap", "rest of RSS");
    for (size_t index = 0; index < JOB_COUNT; index++) {
        lanes[index] = (struct lane){&jobs[index], .random = random_stream(seed, index)};
    }
    struct surplus surpluses[STRETCHES];
    for (int stretch = 0; stretch < STRETCHES; stretch++) {
        stretch_run(seconds / STRETCHES, stretch % 3 == 2);
        surpluses[stretch] = surplus_measure(stretch);
    }
    for (const struct lane *lane = lanes; lane < lanes + JOB_COUNT; lane++) {
        printf("%s: %zu runs\n", lane->job->name, lane->runs);
    }
    REQUIRE(is_level(surpluses));
    model_empty();
    REQUIRE(bnd_shutdown(stderr, BND_TEXT) == 0);
    bnd_trim();
    heap_check();
    printf("left in use: %zu bytes\n", stats_now().in_use);
    // libc keeps a little for each thread stack that it caches, and the loader for libunwind.
    REQUIRE(stats_now().in_use < 64 * KIB);
    return EXIT_SUCCESS;
}
