#include "footprint.h"

#include "options.h"

#include <sys/single_threaded.h>

// Every slow path reads the footprint, so threads must seldom write to it.
#define DRIFT_MAX (512 * KIB)

struct footprint footprint;

// Changes of each shard's idle memory that the footprint does not show yet.
LARGE struct idle_drift {
    _Alignas(CACHE_LINE) _Atomic size_t bytes[IDLE_KINDS];
} idle_drifts[SHARD_LIMIT];

static void drift_settle(size_t shard, enum idle_kind kind) {
    _Atomic size_t *drift = &idle_drifts[shard].bytes[kind];
    if (relaxed_load(drift)) {
        relaxed_add(&footprint.idle[kind],
                    atomic_exchange_explicit(drift, 0, memory_order_relaxed));
    }
}

void footprint_add_idle(size_t shard, enum idle_kind kind, size_t change) {
    if (__libc_single_threaded || option_get(OPTION_RELEASE) == RELEASE_EAGER) {
        relaxed_add(&footprint.idle[kind], change);
    } else if (relaxed_add(&idle_drifts[shard].bytes[kind], change) + change + DRIFT_MAX >
               2 * DRIFT_MAX) {
        drift_settle(shard, kind);
    }
}

void footprint_settle_idle(void) {
    for (size_t shard = 0; shard < SHARD_LIMIT; shard++) {
        drift_settle(shard, IDLE_IN_SPANS);
        drift_settle(shard, IDLE_IN_POOLS);
    }
}

bool footprint_reserve(size_t bytes) {
    size_t limit = option_get(OPTION_LIMIT);
    size_t resident = relaxed_load(&footprint.resident);
    do {
        if (limit && resident + bytes > limit) {
            return false;
        }
    } while (!atomic_compare_exchange_weak(&footprint.resident, &resident, resident + bytes));
    return true;
}

void footprint_confirm(size_t bytes) {
    relaxed_add(&footprint.charged, bytes);
    peak_raise(&footprint.peak, relaxed_load(&footprint.resident));
}

bool footprint_charge(size_t bytes) {
    if (!bytes) {
        return true;
    }
    bool allowed = footprint_reserve(bytes);
    if (allowed) {
        footprint_confirm(bytes);
    }
    return allowed;
}

void footprint_credit(size_t bytes) {
    relaxed_sub(&footprint.resident, bytes);
}

bool footprint_charge_metadata(size_t bytes) {
    if (!footprint_charge(bytes)) {
        return false;
    }
    relaxed_add(&footprint.metadata, bytes);
    return true;
}

void footprint_credit_metadata(size_t bytes) {
    relaxed_sub(&footprint.metadata, bytes);
    footprint_credit(bytes);
}
