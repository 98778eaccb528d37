// A thread's cache, and the fast paths of malloc and free. Only its owner changes a cache.
#pragma once

#include "cache_spans.h"
#include "misuse.h"

// A bin is a stack of free blocks with a NULL below the lowest. Its top block is kept in the bin
// itself: the program's first stores to a new block then wait for one load, not two, and so do
// all the loads that the processor holds back behind them.
//
// One word holds the address of the top slot and, in the low bits, the allocations left until the
// next tick. So counting costs no load or store, and a bin of zeros leads to the slow paths.
#define TOP_SHIFT 16
#define TOP_STEP ((uint64_t)sizeof(void *) << TOP_SHIFT)
#define COUNTDOWN_MASK (((uint64_t)1 << TOP_SHIFT) - 1)

enum miss { MISS_NONE, MISS_EMPTY, MISS_FULL };

struct bin {
    void *head; // what belongs in the top slot
    _Atomic uint64_t top;
    _Atomic uint64_t limit;    // a full bin's top
    uint32_t reciprocal;       // from size_classes, to be near at hand
    _Atomic uint16_t capacity; // 0, or one less than a power of two
    uint8_t last_miss;
    bool draining; // its blocks pin far more than their size, so it is kept small
};
_Static_assert(sizeof(struct bin) == CACHE_LINE / 2, "a fast path touches one line of a cache");

// What is atomic here is so that statistics can read it.
struct cache {
    struct bin bins[CLASS_WATCHED + 1];
    struct span_cache spans;
    size_t granted;     // bytes of capacity, from the process's budget
    size_t allocations; // roughly, from the countdowns
    size_t shard;
    unsigned tick_interval; // what a countdown restarts from
    unsigned flush_requests_seen;
    uint64_t tick_time;   // in milliseconds
    uint64_t shrink_time; // the same
    size_t alert_idle;    // more idle memory than this brings the next ticks forward
    struct link link;     // in the registry
    const void *thread;   // the address of its owner's thread_cache

    // For profile/sampler.c.
    uint64_t samples_due; // a bit for each bin whose countdown runs out at a sample
    unsigned span_countdown_aside;
    unsigned exact_blocks; // recorded one by one
};

// NULL until the thread's first slow path, and again once it has ended.
extern HIDDEN __thread struct cache *thread_cache __attribute__((tls_model("initial-exec")));

// Returns NULL if the slow path must run.
INLINE void *bin_pop(struct bin *bin) {
    block_word *block = bin->head;
    uint64_t top = relaxed_load(&bin->top);
    if (unlikely(!block) || unlikely(!(top & COUNTDOWN_MASK))) {
        return NULL;
    }
    top -= TOP_STEP + 1;
    relaxed_store(&bin->top, top);
    bin->head = *(void **)(top >> TOP_SHIFT);
    *block = 0;
    return block;
}

// Returns false if the bin is full.
INLINE bool bin_push(struct bin *bin, void *block) {
    uintptr_t key = freed_key((uintptr_t)block);
    uint64_t top = relaxed_load(&bin->top);
    if (unlikely(top >= relaxed_load(&bin->limit))) {
        return false;
    }
    relaxed_store(&bin->top, top + TOP_STEP);
    *(void **)(top >> TOP_SHIFT) = bin->head;
    bin->head = block;
    *(block_word *)block = key;
    return true;
}

INLINE struct bin *cache_bin(struct cache *cache, size_t shifted_class) {
    struct bin *bin =
        (struct bin *)((char *)cache->bins + shifted_class * (sizeof *bin >> CLASS_SHIFT));
    // Keeps the compiler from working the address out again for each field.
    __asm__("" : "+r"(bin));
    return bin;
}

INLINE void *cache_try_malloc(size_t size) {
    struct cache *cache = thread_cache;
    return likely(size <= SMALL_MAX) && likely(cache)
               ? bin_pop(cache_bin(cache, shifted_class_of(size)))
               : NULL;
}

// Any pointer but a small block leads to bin 0, whose reciprocal of zero fails the checks.
INLINE bool cache_try_free(void *block) {
    struct cache *cache = thread_cache;
    unsigned tag = map_tag((uintptr_t)block);
    if (unlikely(!cache)) {
        return false;
    }
    struct bin *bin = cache_bin(cache, tag & ~TAG_STATE_MASK);
    return block_looks_live(block, tag, bin->reciprocal) && bin_push(bin, block);
}

// The slow paths. `cache` is NULL for a thread that cannot have one.
void *cache_allocate(struct cache *cache, size_t size_class);
void cache_free(struct cache *cache, size_t size_class, void *block);
// The same for blocks above SMALL_MAX. The request may be rounded up.
struct span *cache_allocate_span(struct cache *cache, struct span_request *request);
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
INLINE size_t bin_count(const struct bin *bin) {
    uint64_t room =
        (relaxed_load(&bin->limit) >> TOP_SHIFT) - (relaxed_load(&bin->top) >> TOP_SHIFT);
    return sub_or_zero(relaxed_load(&bin->capacity), room / sizeof(void *));
}
