// Makes and ends thread caches, and shares one budget among them.
#pragma once

#include "cache.h"

#define REGISTRY_SLOTS 127

extern HIDDEN struct link *caches_by_thread[REGISTRY_SLOTS];
extern HIDDEN _Atomic size_t span_bytes_of_ended_threads;

struct cache *cache_create(void);

// The calling thread's cache, or NULL if it is ending or there is no memory for one.
INLINE struct cache *cache_own(void) {
    struct cache *cache = thread_cache;
    return likely(cache) ? cache : cache_create();
}

// Whether the cache may have this much more capacity.
bool budget_allows(const struct cache *cache, size_t bytes);
// Whether it should give capacity up at the first sign of not needing it.
bool budget_is_crowded(const struct cache *cache);
// Records a change of its capacity; a decrease wraps around.
void budget_adjust(struct cache *cache, size_t change);

// Follows a change in the usable bytes of the program's big blocks; a decrease wraps around.
void caches_count_span_bytes_slow(size_t change);

INLINE void caches_count_span_bytes(struct cache *cache, size_t change) {
    if (likely(cache)) {
        owner_add(&cache->spans.bytes_in_use, change);
    } else {
        caches_count_span_bytes_slow(change);
    }
}

struct cache_totals {
    size_t blocks[CLASS_END];
    size_t cached_span_bytes;
    size_t span_bytes_in_use;
    size_t threads;
};

void cache_totals_add(struct cache_totals *totals, const struct cache *cache);
void caches_count(struct cache_totals *totals);
size_t caches_thread_count(void);
// Frees the empty caches that are kept for threads to come.
void caches_drop_spares(void);
// Spreads threads over enough shards for this many processors.
void caches_set_processors(size_t count);

void caches_visit_locks(lock_visitor *visit);
// In the child of a fork, where the other threads are gone and may have been changing their caches.
void caches_forget_other_threads(void);
