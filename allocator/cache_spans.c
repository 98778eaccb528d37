// The part of a thread's cache that holds blocks too big for a pool.
#include "cache_registry.h"
#include "cache_upkeep.h"
#include "footprint.h"

#define CAPACITY_MAX (10 * MIB)
#define CAPACITY_HEAP_DIVISOR 8
// A cached block may serve a somewhat smaller request. In a big heap that slack would add up, most
// of all for the smaller blocks, of which there are many.
#define SMALL_HEAP (64 * MIB)
#define COARSE_MIN (64 * KIB)
#define PAGE_ALIGNED_MIN (256 * KIB)
enum { SLACK_SHIFT_SMALL_HEAP = 2, SLACK_SHIFT_COARSE = 3, SLACK_SHIFT_FINE = 5 };

static size_t slack_allowed(size_t size) {
    if (relaxed_load(&footprint.resident) < SMALL_HEAP) {
        return size >> SLACK_SHIFT_SMALL_HEAP;
    }
    return size >> (size >= COARSE_MIN ? SLACK_SHIFT_COARSE : SLACK_SHIFT_FINE);
}

static struct span *bucket_top(const struct span_cache *spans, size_t bucket) {
    return CONTAINER_OF(spans->buckets[bucket], struct span, link);
}

INLINE struct span *bucket_pop(struct span_cache *spans, size_t bucket) {
    struct span *span = bucket_top(spans, bucket);
    spans->buckets[bucket] = span->link.next;
    bitmap_assign(spans->filled, bucket, span->link.next != NULL);
    owner_sub(&spans->bytes, span->size);
    return span;
}

// Without branches on what the buckets hold, which the processor could not predict.
INLINE struct span *find_cached(struct span_cache *spans, size_t size) {
    static const struct span none;
    size_t bucket = span_bucket(size);
    const struct span *top = spans->buckets[bucket] ? bucket_top(spans, bucket) : &none;
    bucket += top->size < size;
    uint64_t nearby =
        (uint64_t)(((__uint128_t)spans->filled[1] << WORD_BITS | spans->filled[0]) >> bucket);
    if (unlikely(!nearby)) {
        return NULL;
    }
    bucket += lowest_bit(nearby);
    return likely(bucket_top(spans, bucket)->size - size <= slack_allowed(size))
               ? bucket_pop(spans, bucket)
               : NULL;
}
_Static_assert(CACHED_SPAN_WORDS == 2, "find_cached reads two words");

// Goes round the buckets, so that no block stays for long without being used.
static void evict_down_to(struct span_cache *spans, size_t bytes) {
    struct link *chain = NULL;
    while (relaxed_load(&spans->bytes) > bytes) {
        size_t bucket = bitmap_next(spans->filled, CACHED_SPAN_WORDS, spans->cursor);
        spans->cursor = bucket < CACHED_SPAN_BUCKETS ? bucket + 1 : 0;
        if (bucket < CACHED_SPAN_BUCKETS) {
            struct span *span = bucket_pop(spans, bucket);
            span->link.next = chain;
            chain = &span->link;
        }
    }
    span_give_chain(chain);
}

// Grows only when a block is wanted after one was turned away: freeing alone earns nothing.
static void note_empty(struct cache *cache, size_t size) {
    struct span_cache *spans = &cache->spans;
    if (!spans->turned_away) {
        return;
    }
    spans->turned_away = sub_or_zero(spans->turned_away, size);
    if (spans->capacity + size <=
            max_size(CAPACITY_MAX, footprint_used() / CAPACITY_HEAP_DIVISOR) &&
        budget_allows(cache, size)) {
        spans->capacity += size;
        budget_adjust(cache, size);
    }
}

INLINE struct span *cache_try_span(struct cache *cache, size_t size) {
    if (unlikely(!cache->spans.countdown--)) {
        cache_upkeep(cache);
        cache->spans.countdown = cache_next_countdown(cache);
    }
    struct span *span = find_cached(&cache->spans, size);
    if (likely(span)) {
        relaxed_store(&span->use, SPAN_BLOCK);
    }
    return span;
}

struct span *cache_allocate_span(struct cache *cache, struct span_request *request) {
    bool suits = cache && request->size < CACHED_SPAN_MAX && !request->alignment &&
                 request->fill != FILL_GROWING;
    struct span *span = suits ? cache_try_span(cache, request->size) : NULL;
    if (likely(span)) {
        if (request->dirty) {
            *request->dirty = span_range(span);
        }
        return span;
    }
    if (suits) {
        note_empty(cache, request->size);
    } else {
        cache_upkeep(cache);
    }
    // Blocks that come and go are cut to their bucket's size, so that each can stand for another.
    if (suits && cache->spans.capacity && request->size >= COARSE_MIN) {
        request->size =
            align_up(request->size, (size_t)1 << (highest_bit(request->size) - BUCKET_STEP_SHIFT));
    }
    // A program that walks a reused block by pages then finds the same lines still in its caches.
    if (request->size >= PAGE_ALIGNED_MIN && request->alignment < 4 * KIB) {
        request->size = align_up(request->size, 4 * KIB);
        request->alignment = 4 * KIB;
    }
    return span_take(request);
}

INLINE void bucket_push(struct span_cache *spans, struct span *span) {
    size_t bucket = span_bucket(span->size);
    relaxed_store(&span->use, SPAN_CACHED);
    span->link.next = spans->buckets[bucket];
    spans->buckets[bucket] = &span->link;
    bitmap_assign(spans->filled, bucket, true);
    owner_add(&spans->bytes, span->size);
}

static NOINLINE void overflow(struct cache *cache, struct span *span) {
    struct span_cache *spans = &cache->spans;
    size_t before = relaxed_load(&spans->bytes) + span->size;
    bool only_frees = spans->countdown == spans->countdown_at_overflow;
    spans->countdown_at_overflow = spans->countdown;
    if (only_frees && budget_is_crowded(cache)) {
        cache_shrink_spans(cache, 1);
    }
    if (span->size > spans->capacity) {
        span_give(span);
    } else {
        evict_down_to(spans, min_size(spans->capacity - span->size, spans->capacity / 8 * 7));
        bucket_push(spans, span);
    }
    spans->turned_away =
        min_size(spans->turned_away + before - relaxed_load(&spans->bytes), CAPACITY_MAX);
    cache_upkeep(cache);
}

void cache_free_span(struct cache *cache, struct span *span) {
    // A block that grew is in the way of others that do.
    if (unlikely(!cache || span->size >= CACHED_SPAN_MAX || span->is_growing)) {
        span_give(span);
        cache_upkeep(cache);
    } else if (unlikely(relaxed_load(&cache->spans.bytes) + span->size > cache->spans.capacity)) {
        overflow(cache, span);
    } else {
        bucket_push(&cache->spans, span);
    }
}

void cache_shrink_spans(struct cache *cache, unsigned shift) {
    struct span_cache *spans = &cache->spans;
    evict_down_to(spans, 0);
    budget_adjust(cache, (spans->capacity >> shift) - spans->capacity);
    spans->capacity >>= shift;
    spans->turned_away = 0;
}
