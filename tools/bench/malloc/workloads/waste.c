#include "waste.h"

#include "harness.h"
#include "ledger.h"
#include "sizes.h"
#include "tools/bench/random.h"

#include <math.h>
#include <unistd.h>

enum { CACHE_KEY_SIZE = 48, PARKED_STACK_SIZE = 128 * 1024 };

static struct ledger ledger_for_mix(const struct params *params, size_t bytes, size_t thread) {
    double total = 0;
    for (int i = 0; i < SIZES_COUNT; i++) {
        total += (double)sizes_quantile(params, (double)i / SIZES_COUNT);
    }
    return ledger_create(bytes, total / SIZES_COUNT, random_stream(params->seed, thread));
}

// Allocates `total` bytes from the mix, freeing at random to hold no more than `limit`.
static void ledger_churn(struct ledger *ledger, const struct params *params, size_t total,
                         size_t limit) {
    for (size_t done = 0; done < total;) {
        size_t size = sizes_quantile(params, random_fraction(&ledger->random));
        ledger_add(ledger, size);
        ledger_evict(ledger, limit);
        done += size;
    }
}

void steady_run(const struct params *params) {
    struct ledger heap = ledger_for_mix(params, params->heap, 0);
    ledger_churn(&heap, params, params->rounds * params->heap, params->heap);
    waste_report(params, heap.bytes);
}

// A key and a value are two blocks that come and go together.
static void entry_evict(struct ledger *keys, struct ledger *values) {
    size_t index = random_below(&values->random, values->count);
    free(ledger_take(keys, index));
    free(ledger_take(values, index));
}

void cache_run(const struct params *params) {
    double min = (double)params->min;
    double least_entry = CACHE_KEY_SIZE + min;
    struct ledger keys = ledger_create(params->heap, least_entry, 0);
    struct ledger values = ledger_create(params->heap, least_entry, params->seed);
    size_t total = params->rounds * params->heap;
    for (size_t done = 0; done < total;) {
        // Values lie between one and two times a size that climbs from min to half of max.
        double climb = fmax((double)params->max / 2 / min, 1);
        double least = min * pow(climb, (double)done / (double)total);
        size_t size = (size_t)(least * (1 + random_fraction(&values.random)));
        ledger_add(&keys, CACHE_KEY_SIZE);
        ledger_add(&values, size);
        while (keys.bytes + values.bytes > params->heap) {
            entry_evict(&keys, &values);
        }
        done += CACHE_KEY_SIZE + size;
    }
    waste_report(params, keys.bytes + values.bytes);
}

void levels_run(const struct params *params) {
    struct ledger level = ledger_for_mix(params, params->heap, 0);
    for (size_t round = 0; round < params->rounds; round++) {
        ledger_churn(&level, params, params->heap, SIZE_MAX);
        ledger_unload(&level, params);
    }
    waste_report(params, level.kept);
}

struct parker {
    const struct params *params;
    pthread_barrier_t *busy; // passed when every thread holds its share of the heap
    pthread_barrier_t *done; // the main thread waits at this one too
    struct ledger ledger;
};

static void *parker_run(void *argument) {
    struct parker *parker = argument;
    const struct params *params = parker->params;
    size_t share = params->heap / params->threads;
    ledger_churn(&parker->ledger, params, params->rounds * share, share);
    pthread_barrier_wait(parker->busy);
    ledger_unload(&parker->ledger, params);
    pthread_barrier_wait(parker->done);
    pause();
    return NULL;
}

void parked_run(const struct params *params) {
    static pthread_barrier_t busy, done;
    pthread_barrier_init(&busy, NULL, (unsigned)params->threads);
    pthread_barrier_init(&done, NULL, (unsigned)params->threads + 1);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    struct parker *parkers = scratch_map(params->threads, sizeof *parkers);
    for (size_t i = 0; i < params->threads; i++) {
        struct ledger ledger = ledger_for_mix(params, params->heap / params->threads, i);
        parkers[i] = (struct parker){params, &busy, &done, ledger};
        // As scratch memory, the stacks stay out of the figure.
        pthread_attr_setstack(&attributes, scratch_map(1, PARKED_STACK_SIZE), PARKED_STACK_SIZE);
        thread_start(parker_run, &parkers[i], &attributes);
    }
    pthread_barrier_wait(&done);
    size_t live = 0;
    for (size_t i = 0; i < params->threads; i++) {
        live += parkers[i].ledger.kept;
    }
    waste_report(params, live);
}
