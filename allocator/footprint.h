// How much memory the heap holds, and the limit on it.
#pragma once

#include "base.h"

// Idle memory is whole pages that are resident and free, so that they could be released.
enum idle_kind { IDLE_IN_SPANS, IDLE_IN_POOLS, IDLE_KINDS };

struct footprint {
    _Alignas(CACHE_LINE) _Atomic size_t resident; // metadata included
    _Atomic size_t idle[IDLE_KINDS];
    _Atomic size_t charged; // all that was ever added to `resident`
    _Atomic size_t peak;
    _Atomic size_t metadata;
    _Atomic size_t mapped; // the span heap's address space
};

extern HIDDEN struct footprint footprint;

// Returns false, and charges nothing, if that would pass the limit.
bool footprint_charge(size_t bytes);
// The same in two steps, for a charge that may be taken back before it counts as a peak.
bool footprint_reserve(size_t bytes);
void footprint_confirm(size_t bytes);
void footprint_credit(size_t bytes);
bool footprint_charge_metadata(size_t bytes);
void footprint_credit_metadata(size_t bytes);

// `change` wraps for a fall. Among threads the total follows in steps, until it is settled.
void footprint_add_idle(size_t shard, enum idle_kind kind, size_t change);
void footprint_settle_idle(void);

INLINE size_t footprint_idle_in(enum idle_kind kind) {
    // A shard's fall may arrive before its earlier rise.
    size_t idle = relaxed_load(&footprint.idle[kind]);
    return idle <= PTRDIFF_MAX ? idle : 0;
}

INLINE size_t footprint_idle(void) {
    return footprint_idle_in(IDLE_IN_SPANS) + footprint_idle_in(IDLE_IN_POOLS);
}

INLINE size_t footprint_used(void) {
    return sub_or_zero(relaxed_load(&footprint.resident), footprint_idle());
}
