#include "figures.h"
#include "programs.h"
#include "speed.h"
#include "waste.h"
#include "workload.h"

#include <err.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

const char *const group_names[GROUP_COUNT] = {"speed",   "waste", "programs",
                                              "startup", "calls", "scale"};

#define SPEED " seed=1 scale=1"
#define WASTE " seed=1 wait=2 stop=0"

const struct workload workloads[] = {
    {"temporaries", GROUP_SPEED, .run = temporaries_run,
     .standard = "ops=18M threads=1 blocks=512 min=16 max=512 mix=log order=fifo stride=4K" SPEED,
     .varied = "threads=2 ops=30M blocks=90 max=1500 mix=small order=lifo seed=2"},
    {"small-heap", GROUP_SPEED, .run = replacement_run,
     .standard = "ops=20M threads=2 blocks=4000 min=16 max=1K mix=log stride=4K" SPEED,
     .varied = "threads=3 blocks=1500 min=24 max=700 mix=uniform seed=3"},
    {"big-heap", GROUP_SPEED, .run = replacement_run,
     .standard = "ops=1500K threads=1 blocks=2M min=16 max=256 mix=log stride=4K" SPEED,
     .varied = "ops=1500K threads=2 blocks=1500K max=2K mix=small seed=4"},
    {"trees", GROUP_SPEED, .run = trees_run,
     .standard = "ops=6M threads=1 blocks=2M min=32 max=64 mix=log" SPEED,
     .varied = "ops=9M threads=2 blocks=700K min=24 max=200 mix=small seed=5"},
    {"producer-consumer", GROUP_SPEED, .run = handoff_run,
     .standard = "ops=7M threads=2 blocks=4K min=16 max=512 mix=log stride=4K" SPEED,
     .varied = "threads=4 blocks=20K min=32 max=2K mix=small seed=6"},
    {"short-threads", GROUP_SPEED, .run = succession_run,
     .standard =
         "ops=14M threads=2 blocks=2000 lifetime=20000 min=16 max=1K mix=log stride=4K" SPEED,
     .varied = "ops=7M threads=5 blocks=5000 lifetime=8000 max=400 mix=uniform seed=7"},
    {"medium-blocks", GROUP_SPEED, .run = replacement_run,
     .standard = "ops=600K threads=1 blocks=500 min=4K max=256K mix=log stride=4K" SPEED,
     .varied = "ops=1M threads=2 blocks=150 max=300K mix=headers seed=8"},
    {"large-blocks", GROUP_SPEED, .run = replacement_run,
     .standard = "ops=2400 threads=1 blocks=16 min=1M max=16M mix=log stride=4K" SPEED,
     .varied = "ops=1200 threads=2 blocks=5 min=700K max=24M mix=uniform seed=9"},
    {"realloc", GROUP_SPEED, .run = buffers_run,
     .standard = "ops=100K threads=1 blocks=8 min=4K max=4M mix=log growth=25 step=64" SPEED,
     .varied = "ops=500K threads=2 blocks=20 min=16K max=1M growth=0 step=3000 seed=10"},
    {"calloc-sparse", GROUP_SPEED, .run = zeroed_sparse_run,
     .standard = "ops=3600 threads=1 blocks=8 min=16K max=16M mix=log touches=8" SPEED,
     .varied = "threads=2 blocks=3 min=24K max=20M touches=20 seed=11"},
    {"calloc-full", GROUP_SPEED, .run = zeroed_full_run,
     .standard = "ops=500 threads=1 blocks=8 min=16K max=16M mix=log stride=64" SPEED,
     .varied = "ops=600 threads=2 blocks=3 min=24K max=12M mix=headers seed=12"},
    {"containers", GROUP_SPEED, .run = containers_run,
     .standard = "ops=400K threads=1 blocks=2000 min=16 max=200 mix=log" SPEED,
     .varied = "threads=2 blocks=15000 max=1K mix=small seed=13"},
    {"many-threads", GROUP_SPEED, .run = replacement_run,
     .standard = "ops=18M threads=64 blocks=1000 min=16 max=2K mix=log stride=4K" SPEED,
     .varied = "threads=100 blocks=2500 max=8K mix=small seed=14"},

    {"steady", GROUP_WASTE, .run = steady_run,
     .standard = "heap=256M rounds=8 min=16 max=64K mix=log rate=1000" WASTE,
     .varied = "heap=150M rounds=5 min=24 max=48K mix=small rate=5000 seed=15"},
    {"growing-cache", GROUP_WASTE, .run = cache_run,
     .standard = "heap=128M rounds=8 min=100 max=4K rate=1000" WASTE,
     .varied = "heap=200M rounds=5 min=300 max=20K rate=300 seed=16"},
    {"levels", GROUP_WASTE, .run = levels_run,
     .standard = "heap=256M rounds=5 survivors=1 min=16 max=4K mix=log order=fifo rate=1000" WASTE,
     .varied = "heap=150M rounds=3 survivors=0.3 max=32K mix=small order=random rate=5000 seed=17"},
    {"parked-threads", GROUP_WASTE, .run = parked_run,
     .standard =
         "heap=400M threads=200 rounds=4 survivors=2 min=16 max=32K mix=log rate=1000" WASTE,
     .varied = "heap=250M threads=320 rounds=2 survivors=5 max=4K rate=300 seed=18"},
    {"burst", GROUP_WASTE, .run = levels_run,
     .standard = "heap=512M rounds=1 survivors=0 min=16 max=8K mix=log order=fifo rate=0" WASTE,
     .varied = "heap=300M max=100K order=random seed=19"},

    {"python", GROUP_PROGRAMS, .run = python_run, .standard = "ops=5 blocks=10000" SPEED,
     .varied = "ops=2 blocks=25000 seed=20"},
    {"python-malloc", GROUP_PROGRAMS, .run = python_malloc_run,
     .standard = "ops=5 blocks=10000" SPEED, .varied = "ops=2 blocks=25000 seed=21"},
    {"lua", GROUP_PROGRAMS, .run = lua_run, .standard = "ops=4 blocks=30000" SPEED,
     .varied = "ops=2 blocks=60000 seed=22"},
    {"sqlite", GROUP_PROGRAMS, .run = sqlite_run, .standard = "ops=100000 max=400" SPEED,
     .varied = "ops=50000 max=2500 seed=23"},
    {"compile", GROUP_PROGRAMS, .run = compile_run, .standard = "level=2", .varied = "level=1"},
    {"redis", GROUP_PROGRAMS, .run = redis_run,
     .standard = "ops=300000 blocks=200000 heap=48M min=64 max=2K mix=log" SPEED,
     .varied = "heap=80M min=200 max=5000 seed=25", .load = redis_load, .ready = REDIS_READY},

    {"starts", GROUP_STARTUP, .run = starts_run, .standard = "ops=1000 scale=1", .varied = ""},

    {"block-calls", GROUP_CALLS, .run = block_calls_run, .standard = "ops=4M" SPEED,
     .varied = "seed=26"},
    {"aligned-calls", GROUP_CALLS, .run = aligned_calls_run, .standard = "ops=2M" SPEED,
     .varied = "seed=27"},
    {"resizing-calls", GROUP_CALLS, .run = resizing_calls_run, .standard = "ops=2M" SPEED,
     .varied = "seed=28"},
    {"heap-calls", GROUP_CALLS, .run = heap_calls_run,
     .standard = "ops=1000 heap=512M min=64 max=16K mix=log" SPEED,
     .varied = "heap=300M max=200K seed=29"},
    {"tails", GROUP_CALLS, .run = tails_run,
     .standard = "ops=1M blocks=500K min=16 max=2K mix=log stride=4K" SPEED,
     .varied = "blocks=200K max=64K mix=small seed=30"},

    {"huge-heap", GROUP_SCALE, .run = scale_run,
     .standard = "ops=200K threads=1 blocks=525K min=1K max=160K mix=log stride=4K" SPEED,
     .varied = "threads=1 blocks=2200K min=64 max=50K seed=31"},
    {"most-blocks", GROUP_SCALE, .run = scale_run,
     .standard = "ops=10M threads=1 blocks=100M min=16 max=64 mix=log stride=4K" SPEED,
     .varied = "max=200 mix=small seed=32"},
    {"most-threads", GROUP_SCALE, .run = scale_run,
     .standard = "ops=80M threads=2000 blocks=2000 min=16 max=2K mix=log stride=4K" SPEED,
     .varied = "blocks=500 max=32K mix=small seed=33"},
    {0},
};

const struct workload *workload_find(const char *name) {
    for (const struct workload *workload = workloads; workload->name; workload++) {
        if (strcasecmp(workload->name, name) == 0) {
            return workload;
        }
    }
    return NULL;
}

bool workload_takes(const struct workload *workload, const char *setting) {
    return params_mention(workload->standard, setting);
}

struct params workload_params(const struct workload *workload, enum preset preset,
                              const char *const *settings, size_t count) {
    struct params params = {0};
    params_set_all(&params, workload->standard);
    if (preset == PRESET_VARIED) {
        params_set_all(&params, workload->varied);
    }
    for (size_t i = 0; i < count; i++) {
        if (!workload_takes(workload, settings[i])) {
            errx(EXIT_FAILURE, "%s does not take %s; it has %s", workload->name, settings[i],
                 workload->standard);
        }
        params_set(&params, settings[i]);
    }
    if (params.max < params.min) {
        errx(EXIT_FAILURE, "%s: min (%zu) is above max (%zu)", workload->name, params.min,
             params.max);
    }
    params.ops = (size_t)ceil((double)params.ops * params.scale);
    return params;
}

void workloads_list(enum preset preset) {
    for (const struct workload *workload = workloads; workload->name; workload++) {
        printf("%-9s %-18s %s\n", group_names[workload->group], workload->name, workload->standard);
        if (preset == PRESET_VARIED && *workload->varied) {
            printf("%28s %s\n", "varied:", workload->varied);
        }
    }
}
