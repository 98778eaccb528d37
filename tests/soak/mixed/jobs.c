#include "jobs.h"

#include "tests/allocator/heap_check.h"
#include "tests/allocator/memory.h"
#include "tests/allocator/model.h"
#include "tests/gc/model.h"
#include "tools/bench/random.h"

#include <binned/arena.h>
#include <binned/profile.h>
#include <pthread.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { CHILD_PATIENCE_SECONDS = 60 };

// The threads share one table, so most blocks are freed by another than made them.
static void blocks_use(uint64_t seed, size_t steps, size_t largest) {
    model_act((struct model_plan){.seed = seed, .steps = steps, .largest = largest});
}

static void brief_threads(uint64_t seed) {
    blocks_use(seed, seed % 100, MIB);
}

static void small_blocks(uint64_t seed) {
    blocks_use(seed, 10000, MIB);
}

static void huge_blocks(uint64_t seed) {
    blocks_use(seed, 5000, 80 * MIB);
}

static void arenas(uint64_t seed) {
    typedef struct {
        uint64_t *words;
        size_t count;
    } Run;
    BND_POOL(Run) runs = {0};
    BND_SCRATCH(scratch);
    bnd_arena own = {0};
    bnd_region *region = bnd_region_reserve(64 * MIB, 0);
    REQUIRE(region);
    for (size_t index = 0, committed = 0; index < 3000; index++) {
        Run *run = bnd_pool_new(&runs);
        REQUIRE(run);
        run->count = 1 + random_below(&seed, index % 50 ? 40 : 4000);
        size_t size = run->count * sizeof *run->words;
        run->words = index % 3 ? bnd_arena_alloc(index % 3 == 1 ? scratch : &own, size)
                               : bnd_region_commit(region, (committed += size) - size, size);
        REQUIRE(run->words);
        for (size_t word = 0; word < run->count; word++) {
            run->words[word] = (uintptr_t)run + word;
        }
    }
    BND_POOL_EACH(&runs, run) {
        for (size_t word = 0; word < run->count; word++) {
            REQUIRE(run->words[word] == (uintptr_t)run + word);
        }
    }
    bnd_region_release(region);
    bnd_arena_destroy(&own);
    bnd_pool_destroy(&runs);
}

static void graph_require(const char *failure) {
    if (failure) {
        fprintf(stderr, "the collector: %s\n", failure);
        abort();
    }
}

// A child may collect only if no other thread was changing objects.
static pthread_mutex_t objects_in_use = PTHREAD_MUTEX_INITIALIZER;

static void collections(uint64_t seed) {
    pthread_mutex_lock(&objects_in_use);
    graph_require(
        graph_model_run_threads((struct model_options){seed, 3000, 150, .steps = true}, 2));
    pthread_mutex_unlock(&objects_in_use);
}

static void snapshots(uint64_t seed) {
    char head[sizeof "heap profile: "] = "";
    REQUIRE(bnd_profile_snapshot(SNAPSHOT_PATH));
    FILE *file = fopen(SNAPSHOT_PATH, "r");
    REQUIRE(file && fgets(head, sizeof head, file) && !strcmp(head, "heap profile: "));
    fclose(file);
    // Without sampling, malloc and the object layer take their other paths.
    if (seed % 4) {
        REQUIRE(bnd_profile_start(BND_PROFILE_AS_CONFIGURED));
    } else {
        bnd_profile_stop();
    }
    usleep(20000);
}

// The child takes over the blocks of the threads that it has lost.
static void forks(uint64_t seed) {
    bool collects = seed % 2 && !pthread_mutex_lock(&objects_in_use);
    pid_t child = fork();
    if (!child) {
        alarm(CHILD_PATIENCE_SECONDS);
        small_blocks(seed);
        arenas(seed);
        if (collects) {
            graph_require(graph_model_run((struct model_options){seed, 1000, 100, .steps = true}));
        }
        bnd_trim();
        _exit(!bnd_profile_snapshot(SNAPSHOT_PATH ".child"));
    }
    if (collects) {
        pthread_mutex_unlock(&objects_in_use);
    }
    int status = -1;
    REQUIRE(child > 0 && waitpid(child, &status, 0) == child && status == 0);
}

// The model trims too, but only from a thread that is in the midst of its own work.
static void trims(uint64_t seed) {
    usleep((useconds_t)(seed % 100000));
    bnd_trim();
    bnd_class_stats stats;
    for (size_t index = 0; bnd_class_stats_get(index, &stats); index++) {
        REQUIRE(stats.occupancy >= 0 && stats.occupancy <= 1);
    }
}

const struct job jobs[JOB_COUNT] = {
    {"brief threads", brief_threads},
    {"small blocks", small_blocks},
    {"small blocks", small_blocks},
    {"huge blocks", huge_blocks},
    {"arenas", arenas},
    {"collections", collections},
    {"snapshots", snapshots},
    {"forks", forks},
    {"trims", trims},
};
