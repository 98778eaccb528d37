#include "worker.h"

struct job {
    struct worker worker;
    uint64_t (*work)(struct worker);
    pthread_barrier_t *start; // so that the first thread is not done before the last exists
    pthread_t thread;
};

static void *job_run(void *argument) {
    struct job *job = argument;
    pthread_barrier_wait(job->start);
    job->worker.balance = job->work(job->worker);
    return NULL;
}

void workers_run(const struct params *params, uint64_t (*work)(struct worker), void *shared) {
    struct sizes sizes;
    sizes_sample(&sizes, params);
    size_t count = params->threads;
    pthread_barrier_t start;
    pthread_barrier_init(&start, NULL, (unsigned)count);

    struct job *jobs = scratch_map(count, sizeof *jobs);
    for (size_t i = 0; i < count; i++) {
        struct worker worker = {.params = params,
                                .sizes = &sizes,
                                .shared = shared,
                                .index = i,
                                .ops = (params->ops + count - 1) / count,
                                .stride = params->stride,
                                .random = random_stream(params->seed, i)};
        jobs[i] = (struct job){.worker = worker, .work = work, .start = &start};
        if (count == 1) {
            job_run(&jobs[i]);
        } else {
            jobs[i].thread = thread_start(job_run, &jobs[i], NULL);
        }
    }

    uint64_t balance = 0;
    for (size_t i = 0; i < count; i++) {
        if (count > 1) {
            pthread_join(jobs[i].thread, NULL);
        }
        balance += jobs[i].worker.balance;
    }
    if (balance != 0) {
        errx(EXIT_FAILURE, "a block did not hold what was written to it");
    }
}
