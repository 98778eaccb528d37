// The profiler's own memory. It lies outside the heap, so that it changes no figure and no limit.
#pragma once

#include "allocator/lock.h"

// Zeroed, and kept for good. All of these return NULL if the kernel refuses.
void *store_allocate(size_t size);
// For one that is about to be filled all over.
void store_prefault(void *memory, size_t size);
const char *store_copy_text(const char *text);
// Zeroed, of 2^shift bytes.
void *store_take(unsigned shift);
void store_give(void *table, unsigned shift);

size_t store_size(void);
void store_visit_locks(lock_visitor *visit);

// One step of a 64-bit hash, strong enough for the hash to stand for what was hashed.
INLINE uint64_t hash_add(uint64_t hash, uint64_t word) {
    const uint64_t golden_ratio = 0x9e3779b97f4a7c15;
    __uint128_t product = (__uint128_t)(hash ^ word ^ (golden_ratio >> 1)) * golden_ratio;
    return (uint64_t)product ^ (uint64_t)(product >> WORD_BITS);
}

INLINE uint64_t hash_add_text(uint64_t hash, const char *text) {
    for (; *text; text++) {
        hash = hash_add(hash, (unsigned char)*text);
    }
    return hash;
}
