// A thread's cache, and the fast paths of malloc and free. Only its owner changes a cache.
#pragma once

#include "misuse.h"
#include "span.h"

// A bin is a stack of free blocks with a NULL below the lowest. One word holds the address of its
// top and, in the low bits, the allocations left until the next tick. So counting costs the fast
// path no load or store, and a bin of all zeros sends both paths to the slow one.
#define TOP_SHIFT 16
#define TOP_STEP ((uint64_t)sizeof(void *) << TOP_SHIFT)
#define COUNTDOWN_MASK (((uint64_t)1 << TOP_SHIFT) - 1)

#define CACHED_SPAN_MAX MIB
#define CACHED_SPAN_BUCKETS (7 * BUCKETS_PER_DOUBLING)
#define CACHED_SPAN_WORDS ((CACHED_SPAN_BUCKETS + WORD_BITS - 1) / WORD_BITS)
_Static_assert(SPAN_SLOT << 7 == CACHED_SPAN_MAX, "the buckets reach the largest cached span");

enum miss { MISS_NONE, MISS_EMPTY, MISS_FULL };

struct bin {
    _Atomic uint16_t capacity; // 0, or one less than a power of two
    uint8_t last_miss;
    bool draining; // its blocks pin far more than their size, so it is kept small
};

// Freed blocks that are too big for a pool.
struct span_cache {
    _Atomic size_t bytes;
    size_t capacity;
    size_t cursor;      // the bucket to evict from next
    unsigned countdown; // allocations left until the next tick
    bool overflowed;    // since it last had nothing to offer
    uint64_t filled[CACHED_SPAN_WORDS];
    struct link *buckets[CACHED_SPAN_BUCKETS];
};

// What is atomic here is so that statistics can read it.
struct cache {
    _Atomic uint64_t tops[CLASS_END];
    _Atomic uint64_t limits[CLASS_END]; // a full bin's top
    uint32_t reciprocals[CLASS_END];    // from size_classes, to be near at hand
    struct bin bins[CLASS_END];
    struct span_cache spans;
    _Atomic size_t span_bytes_in_use; // allocated less freed by this thread; may wrap
    size_t granted;                   // bytes of capacity, from the process's budget
    size_t shard;
    unsigned tick_interval; // what a countdown restarts from
    unsigned flush_requests_seen;
    uint64_t tick_time;   // in milliseconds
    uint64_t shrink_time; // the same
    size_t alert_idle;    // more idle memory than this brings the next ticks forward
    struct link link;     // in the registry
    const void *thread;   // the address of its owner's thread_cache
};

// Never NULL: a thread without a cache has one of all zeros.
extern HIDDEN __thread struct cache *thread_cache __attribute__((tls_model("initial-exec")));

// Returns NULL if the slow path must run.
INLINE void *cache_pop(struct cache *cache, size_t size_class) {
    uint64_t top = relaxed_load(&cache->tops[size_class]);
    if (unlikely(!(top & COUNTDOWN_MASK))) {
        return NULL;
    }
    top -= TOP_STEP + 1;
    block_word *block = *(void **)(top >> TOP_SHIFT);
    if (unlikely(!block)) {
        return NULL;
    }
    relaxed_store(&cache->tops[size_class], top);
    *block = 0;
    return block;
}

// Returns false if the bin is full.
INLINE bool cache_push(struct cache *cache, size_t size_class, void *block) {
    uintptr_t key = freed_key((uintptr_t)block);
    uint64_t top = relaxed_load(&cache->tops[size_class]);
    if (unlikely(top >= relaxed_load(&cache->limits[size_class]))) {
        return false;
    }
    relaxed_store(&cache->tops[size_class], top + TOP_STEP);
    *(void **)(top >> TOP_SHIFT) = block;
    *(block_word *)block = key;
    return true;
}

INLINE void *cache_try_malloc(size_t size) {
    return likely(size <= SMALL_MAX) ? cache_pop(thread_cache, size_class_of(size)) : NULL;
}

// The class of a block in an ordinary pool that passes the checks for misuse, or CLASS_NONE.
INLINE size_t cache_checked_class(const struct cache *cache, const void *block) {
    uintptr_t address = (uintptr_t)block;
    ptrdiff_t tag = map_tag(address);
    if (unlikely(tag <= 0) || unlikely(!block_starts_at(address, cache->reciprocals[tag])) ||
        unlikely(*(const block_word *)block == freed_key(address))) {
        return CLASS_NONE;
    }
    return (size_t)tag;
}

INLINE bool cache_try_free(void *block) {
    struct cache *cache = thread_cache;
    size_t size_class = cache_checked_class(cache, block);
    return likely(size_class) && cache_push(cache, size_class, block);
}

// The slow paths. `cache` is NULL for a thread that cannot have one.
void *cache_allocate(struct cache *cache, size_t size_class);
void cache_free(struct cache *cache, size_t size_class, void *block);
// The same for blocks above SMALL_MAX. `dirty` is as in a span_request.
struct span *cache_allocate_span(struct cache *cache, const struct span_request *request);
void cache_free_span(struct cache *cache, struct span *span);

// Empty a part of the cache, and divide its capacity by 2^shift.
void cache_shrink_bins(struct cache *cache, unsigned shift);
void cache_shrink_spans(struct cache *cache, unsigned shift);
#define SHRINK_TO_NOTHING 31U

INLINE void cache_shrink(struct cache *cache, unsigned shift) {
    cache_shrink_bins(cache, shift);
    cache_shrink_spans(cache, shift);
}

// Close, not exact, for another thread's cache.
INLINE size_t cache_count(const struct cache *cache, size_t size_class) {
    uint64_t room = (relaxed_load(&cache->limits[size_class]) >> TOP_SHIFT) -
                    (relaxed_load(&cache->tops[size_class]) >> TOP_SHIFT);
    return sub_or_zero(relaxed_load(&cache->bins[size_class].capacity), room / sizeof(void *));
}
