// Speed: in each pair of threads, one allocates blocks and the other frees them.
#include "speed.h"
#include "worker.h"

#include <sched.h>
#include <stdalign.h>
#include <stdatomic.h>

// Blocks cross in batches, so that the queue costs little beside the allocator.
enum { BATCH_SIZE = 128, CACHE_LINE_PAIR = 128 };

struct queue {
    alignas(CACHE_LINE_PAIR) atomic_size_t filled;  // batches so far
    alignas(CACHE_LINE_PAIR) atomic_size_t emptied; // batches so far
    alignas(CACHE_LINE_PAIR) void **ring;           // `capacity` batches
    size_t capacity;
};

static void counter_await(atomic_size_t *counter, size_t least) {
    while (atomic_load_explicit(counter, memory_order_acquire) < least) {
        sched_yield();
    }
}

static uint64_t queue_produce(struct queue *queue, struct worker worker, size_t batches) {
    for (size_t done = 0, place = 0; done < batches; done++) {
        if (done >= queue->capacity) {
            counter_await(&queue->emptied, done - queue->capacity + 1);
        }
        void **batch = &queue->ring[place * BATCH_SIZE];
        for (size_t i = 0; i < BATCH_SIZE; i++) {
            batch[i] = block_create(&worker, random_next(&worker.random));
        }
        atomic_store_explicit(&queue->filled, done + 1, memory_order_release);
        place = place + 1 == queue->capacity ? 0 : place + 1;
    }
    return worker.balance;
}

static uint64_t queue_consume(struct queue *queue, struct worker worker, size_t batches) {
    for (size_t done = 0, place = 0; done < batches; done++) {
        counter_await(&queue->filled, done + 1);
        void **batch = &queue->ring[place * BATCH_SIZE];
        for (size_t i = 0; i < BATCH_SIZE; i++) {
            block_destroy(&worker, batch[i]);
        }
        atomic_store_explicit(&queue->emptied, done + 1, memory_order_release);
        place = place + 1 == queue->capacity ? 0 : place + 1;
    }
    return worker.balance;
}

static uint64_t handoff_work(struct worker worker) {
    struct queue *queue = (struct queue *)worker.shared + worker.index / 2;
    // A pair has two workers' shares.
    size_t batches = 2 * worker.ops / BATCH_SIZE + 1;
    return (worker.index % 2 ? queue_consume : queue_produce)(queue, worker, batches);
}

void handoff_run(const struct params *params) {
    size_t pairs = (params->threads + 1) / 2;
    struct queue *queues = scratch_map(pairs, sizeof *queues);
    for (size_t i = 0; i < pairs; i++) {
        queues[i].capacity = (params->blocks + BATCH_SIZE - 1) / BATCH_SIZE;
        queues[i].ring = scratch_map(queues[i].capacity * BATCH_SIZE, sizeof(void *));
    }
    struct params paired = *params;
    paired.threads = 2 * pairs;
    workers_run(&paired, handoff_work, queues);
}
