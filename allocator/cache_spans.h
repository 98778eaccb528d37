// The part of a thread's cache that holds blocks too big for a pool: buckets of nearly equal sizes.
#pragma once

#include "span.h"

#define CACHED_SPAN_MAX MIB
#define CACHED_SPAN_BUCKETS (7 * BUCKETS_PER_DOUBLING)
#define CACHED_SPAN_WORDS 2
_Static_assert(SPAN_SLOT << 7 == CACHED_SPAN_MAX, "the buckets reach the largest cached span");
_Static_assert(CACHED_SPAN_BUCKETS < CACHED_SPAN_WORDS * WORD_BITS, "a bit for each bucket");

struct span_cache {
    _Atomic size_t bytes;
    _Atomic size_t bytes_in_use; // allocated less freed by this thread; may wrap
    size_t capacity;
    unsigned countdown;   // allocations left until the next tick
    unsigned slack_shift; // a block may serve a request that is smaller by its size >> this
    uint64_t filled[CACHED_SPAN_WORDS];
    struct link *buckets[CACHED_SPAN_BUCKETS];
    size_t cursor;                  // the bucket to evict from next
    size_t turned_away;             // bytes that did not fit, and were not missed yet
    unsigned countdown_at_overflow; // to tell whether anything was allocated since
    bool is_hot;                    // blocks come and go so fast that speed is worth some memory
    size_t allocations;             // since `rate_time`, roughly
    uint64_t rate_time;             // in milliseconds
};

INLINE struct span *bucket_top(const struct span_cache *spans, size_t bucket) {
    return CONTAINER_OF(spans->buckets[bucket], struct span, link);
}

INLINE struct span *bucket_pop(struct span_cache *spans, size_t bucket) {
    struct span *span = bucket_top(spans, bucket);
    spans->buckets[bucket] = span->link.next;
    spans->filled[bucket / WORD_BITS] ^= (uint64_t)!span->link.next << (bucket % WORD_BITS);
    owner_sub(&spans->bytes, span->size);
    return span;
}

INLINE void bucket_push(struct span_cache *spans, struct span *span) {
    size_t bucket = span_bucket(span->size);
    relaxed_store(&span->use, SPAN_CACHED);
    span->link.next = spans->buckets[bucket];
    spans->buckets[bucket] = &span->link;
    spans->filled[bucket / WORD_BITS] |= 1ULL << (bucket % WORD_BITS);
    owner_add(&spans->bytes, span->size);
}

// The top block of the first bucket from `bucket` on, if that suits; else NULL.
INLINE struct span *span_cache_pop_from(struct span_cache *spans, size_t bucket, size_t size,
                                        size_t alignment) {
    uint64_t nearby = spans->filled[bucket / WORD_BITS] >> (bucket % WORD_BITS);
    if (unlikely(!nearby)) {
        bucket = bucket < WORD_BITS ? WORD_BITS : bucket;
        if (!(nearby = spans->filled[1] >> (bucket % WORD_BITS))) {
            return NULL;
        }
    }
    bucket += lowest_bit(nearby);
    const struct span *top = bucket_top(spans, bucket);
    if (unlikely(top->size - size > size >> spans->slack_shift) || top->start & (alignment - 1)) {
        return NULL;
    }
    struct span *span = bucket_pop(spans, bucket);
    relaxed_store(&span->use, SPAN_BLOCK);
    return span;
}

// For a size above SMALL_MAX. Returns NULL if the slow path must run.
INLINE struct span *span_cache_pop(struct span_cache *spans, size_t size, size_t alignment) {
    if (unlikely(size >= CACHED_SPAN_MAX || !spans->countdown)) {
        return NULL;
    }
    // A hot cache's blocks are cut to their bucket's least size, so the next bucket is the one.
    struct span *span = span_cache_pop_from(
        spans, span_bucket(size - spans->is_hot) + spans->is_hot, size, alignment);
    spans->countdown -= span != NULL;
    return span;
}

// A block that grew is left out: it is in the way of others that do.
INLINE bool span_suits_cache(const struct span *span) {
    return span->size < CACHED_SPAN_MAX && !span->is_growing;
}

// Returns false if the slow path must run.
INLINE bool span_cache_push(struct span_cache *spans, struct span *span) {
    if (unlikely(!span_suits_cache(span) ||
                 relaxed_load(&spans->bytes) + span->size > spans->capacity)) {
        return false;
    }
    bucket_push(spans, span);
    return true;
}
