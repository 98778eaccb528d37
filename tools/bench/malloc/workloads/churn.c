// Speed: a table of blocks that are freed in batches, or replaced at random.
#include "speed.h"
#include "worker.h"

static uint64_t temporaries_work(struct worker given) {
    struct worker worker = given;
    size_t count = worker.params->blocks;
    void **table = scratch_map(count, sizeof *table);
    const uint32_t *sequence = sequence_make(worker.params, count);
    for (size_t done = 0; done < worker.ops; done += count) {
        table_fill(&worker, table, count);
        for (size_t i = 0; i < count; i++) {
            block_destroy(&worker, table[sequence[i]]);
        }
    }
    return worker.balance;
}

void temporaries_run(const struct params *params) {
    workers_run(params, temporaries_work, NULL);
}

// A table and the worker that looks after it, which may move from thread to thread.
struct estate {
    struct worker worker;
    void **table;
    size_t replacements; // that estate_work makes
};

static void *estate_work(void *argument) {
    struct estate *estate = argument;
    struct worker worker = estate->worker;
    table_replace(&worker, estate->table, worker.params->blocks, estate->replacements);
    estate->worker = worker;
    return NULL;
}

static struct estate estate_create(struct worker worker, size_t replacements) {
    void **table = scratch_map(worker.params->blocks, sizeof *table);
    table_fill(&worker, table, worker.params->blocks);
    return (struct estate){worker, table, replacements};
}

static uint64_t estate_destroy(struct estate estate) {
    table_destroy(&estate.worker, estate.table, estate.worker.params->blocks);
    return estate.worker.balance;
}

static uint64_t replacement_work(struct worker worker) {
    struct estate estate = estate_create(worker, worker.ops);
    estate_work(&estate);
    return estate_destroy(estate);
}

void replacement_run(const struct params *params) {
    workers_run(params, replacement_work, NULL);
}

static uint64_t succession_work(struct worker worker) {
    struct estate estate = estate_create(worker, worker.params->lifetime);
    for (size_t done = 0; done < worker.ops; done += estate.replacements) {
        pthread_join(thread_start(estate_work, &estate, NULL), NULL);
    }
    return estate_destroy(estate);
}

void succession_run(const struct params *params) {
    workers_run(params, succession_work, NULL);
}
