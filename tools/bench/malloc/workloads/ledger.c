#include "ledger.h"

#include "harness.h"
#include "tools/bench/random.h"
#include "waste.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
    SPARE_SLOTS = 1024,
    LIGHT_HEAP = 16 * 1024, // what the light allocation keeps live
    LIGHT_MIN = 16,
    LIGHT_MAX = 512,
    TICKS_PER_SECOND = 100,
    NANOSECONDS = 1000 * 1000 * 1000,
};

struct ledger ledger_create(size_t bytes, double mean_size, uint64_t random) {
    size_t capacity = (size_t)(2 * (double)bytes / mean_size) + SPARE_SLOTS;
    return (struct ledger){
        .blocks = scratch_map(capacity, sizeof(size_t *)), .capacity = capacity, .random = random};
}

void ledger_add(struct ledger *ledger, size_t size) {
    if (ledger->count == ledger->capacity) {
        errx(EXIT_FAILURE, "the heap is too small for sizes that differ this much");
    }
    size_t *block = allocation_check(malloc(size));
    memset(block, 1, size);
    *block = size;
    ledger->blocks[ledger->count++] = block;
    ledger->bytes += size;
}

size_t *ledger_take(struct ledger *ledger, size_t index) {
    size_t *block = ledger->blocks[index];
    ledger->blocks[index] = ledger->blocks[--ledger->count];
    ledger->bytes -= *block;
    return block;
}

void ledger_evict(struct ledger *ledger, size_t bytes) {
    while (ledger->bytes > bytes) {
        free(ledger_take(ledger, random_below(&ledger->random, ledger->count)));
    }
}

void ledger_unload(struct ledger *ledger, const struct params *params) {
    for (size_t done = 0; ledger->count > 0; done++) {
        // Taking from the front brings blocks from the back there, in reverse.
        size_t last = ledger->count - 1;
        size_t index = params->order == ORDER_RANDOM ? random_below(&ledger->random, last + 1)
                       : params->order == ORDER_FIFO && done < last ? done
                                                                    : last;
        size_t *block = ledger_take(ledger, index);
        if (random_fraction(&ledger->random) * 100 < params->survivors) {
            ledger->kept += *block;
        } else {
            free(block);
        }
    }
}

static void tick_await(struct timespec *time) {
    time->tv_nsec += NANOSECONDS / TICKS_PER_SECOND;
    time->tv_sec += time->tv_nsec / NANOSECONDS;
    time->tv_nsec %= NANOSECONDS;
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, time, NULL);
}

void waste_report(const struct params *params, size_t live) {
    struct ledger light = ledger_create(LIGHT_HEAP, LIGHT_MIN, params->seed);
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    size_t ticks = (size_t)(params->wait * TICKS_PER_SECOND);
    for (size_t tick = 1, done = 0; tick <= ticks; tick++) {
        for (; done < tick * params->rate / TICKS_PER_SECOND; done++) {
            ledger_add(&light, LIGHT_MIN + random_below(&light.random, LIGHT_MAX - LIGHT_MIN));
            ledger_evict(&light, LIGHT_HEAP);
        }
        tick_await(&time);
    }
    if (params->stop) {
        raise(SIGSTOP);
    }
    live += light.bytes;
    size_t heap = anonymous_bytes();
    printf(WASTE_REPORT " heap=%zu waste=%.2f MiB\n", live, scratch_bytes(), heap,
           ((double)heap - (double)(live + scratch_bytes())) / 0x1p20);
}
