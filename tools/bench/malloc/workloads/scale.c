// Scale: the cost of each operation, and the memory beyond the requests, at a tenth and in full.
#include "figures.h"

#include "worker.h"

#include <stdatomic.h>

#include <unistd.h>

struct stage {
    const char *size; // names the run in its figures
    pthread_barrier_t barrier;
    double start;
    atomic_size_t requested;
    size_t resident_before;
};

// The threads go from phase to phase together. Returns true to one of them.
static bool stage_meet(struct stage *stage) {
    return pthread_barrier_wait(&stage->barrier) != 0;
}

static void phase_begin(struct stage *stage) {
    if (stage_meet(stage)) {
        stage->start = nanoseconds();
    }
    stage_meet(stage);
}

static void phase_end(const struct worker *worker, size_t count, const char *name) {
    struct stage *stage = worker->shared;
    if (stage_meet(stage)) {
        figure_print((nanoseconds() - stage->start) / (double)(count * worker->params->threads),
                     "ns to %s, %s", name, stage->size);
    }
}

static void overhead_print(const struct worker *worker, void **table) {
    struct stage *stage = worker->shared;
    size_t requested = 0;
    for (size_t i = 0; i < worker->params->blocks; i++) {
        requested += sizes_pick(worker->sizes, *(uint64_t *)table[i]); // see block_create
    }
    stage->requested += requested;
    if (stage_meet(stage)) {
        double resident = (double)(anonymous_bytes() - stage->resident_before);
        figure_print(100 * (resident / (double)stage->requested - 1), "%% beyond the requests, %s",
                     stage->size);
    }
}

static uint64_t scale_work(struct worker worker) {
    struct stage *stage = worker.shared;
    size_t count = worker.params->blocks;
    void **table = scratch_map(count, sizeof *table);
    if (stage_meet(stage)) {
        stage->resident_before = anonymous_bytes();
    }
    phase_begin(stage);
    table_fill(&worker, table, count);
    phase_end(&worker, count, "allocate");
    overhead_print(&worker, table);
    phase_begin(stage);
    table_replace(&worker, table, count, worker.ops);
    phase_end(&worker, worker.ops, "replace");
    phase_begin(stage);
    table_destroy(&worker, table, count);
    phase_end(&worker, count, "free");
    return worker.balance;
}

// In a process of its own, so that neither run inherits the other's heap.
static void stage_run(struct params params, const char *size) {
    pid_t child = fork();
    if (child == 0) {
        struct stage stage = {.size = size};
        pthread_barrier_init(&stage.barrier, NULL, (unsigned)params.threads);
        workers_run(&params, scale_work, &stage);
        _exit(EXIT_SUCCESS);
    }
    child_await(child);
}

void scale_run(const struct params *params) {
    struct params tenth = *params;
    size_t *cut = params->threads > 1 ? &tenth.threads : &tenth.blocks;
    *cut = (*cut + 9) / 10;
    tenth.ops = (tenth.ops + 9) / 10;
    stage_run(tenth, "at a tenth");
    stage_run(*params, "in full");
}
