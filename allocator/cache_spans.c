// The part of a thread's cache that holds blocks too big for a pool.
#include "cache_registry.h"
#include "cache_upkeep.h"
#include "footprint.h"

#define CAPACITY_MAX (4 * MIB)
// A cached block may serve a somewhat smaller request. In a big heap that slack would add up.
#define SMALL_HEAP (64 * MIB)
#define SLACK_SHIFT_SMALL_HEAP 2
#define SLACK_SHIFT_BIG_HEAP 5

static struct span *bucket_top(const struct span_cache *spans, size_t bucket) {
    return CONTAINER_OF(spans->buckets[bucket], struct span, link);
}

static struct span *bucket_pop(struct span_cache *spans, size_t bucket) {
    struct span *span = bucket_top(spans, bucket);
    spans->buckets[bucket] = span->link.next;
    bitmap_assign(spans->filled, bucket, span->link.next != NULL);
    owner_sub(&spans->bytes, span->size);
    return span;
}

static struct span *find_cached(struct span_cache *spans, size_t size) {
    size_t bucket = span_bucket(size);
    if (!spans->buckets[bucket] || bucket_top(spans, bucket)->size < size) {
        bucket = bitmap_next(spans->filled, CACHED_SPAN_WORDS, bucket + 1);
    }
    if (bucket >= CACHED_SPAN_BUCKETS) {
        return NULL;
    }
    unsigned shift = relaxed_load(&footprint.resident) < SMALL_HEAP ? SLACK_SHIFT_SMALL_HEAP
                                                                    : SLACK_SHIFT_BIG_HEAP;
    return bucket_top(spans, bucket)->size - size <= size >> shift ? bucket_pop(spans, bucket)
                                                                   : NULL;
}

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
    if (spans->overflowed && spans->capacity + size <= CAPACITY_MAX && budget_allows(cache, size)) {
        spans->capacity += size;
        budget_adjust(cache, size);
    }
    spans->overflowed = false;
}

struct span *cache_allocate_span(struct cache *cache, const struct span_request *request) {
    if (cache && request->size < CACHED_SPAN_MAX && request->alignment <= SPAN_GRAIN &&
        request->fill != FILL_GROWING) {
        if (unlikely(!cache->spans.countdown--)) {
            cache_upkeep(cache);
            cache->spans.countdown = cache_next_countdown(cache);
        }
        struct span *span = find_cached(&cache->spans, request->size);
        if (likely(span)) {
            relaxed_store(&span->use, SPAN_BLOCK);
            if (request->dirty) {
                *request->dirty = span_range(span);
            }
            return span;
        }
        note_empty(cache, request->size);
    } else {
        cache_upkeep(cache);
    }
    return span_take(request);
}

void cache_free_span(struct cache *cache, struct span *span) {
    // A block that grew is in the way of others that do.
    bool suits = cache && span->size < CACHED_SPAN_MAX && !span->is_growing;
    if (!suits || span->size > cache->spans.capacity) {
        if (suits) {
            cache->spans.overflowed = true;
        }
        span_give(span);
        cache_upkeep(cache);
        return;
    }
    struct span_cache *spans = &cache->spans;
    size_t bucket = span_bucket(span->size);
    bool overflows = relaxed_load(&spans->bytes) + span->size > spans->capacity;
    if (unlikely(overflows)) {
        spans->overflowed = true;
        evict_down_to(spans, min_size(spans->capacity - span->size, spans->capacity / 4 * 3));
    }
    relaxed_store(&span->use, SPAN_CACHED);
    span->link.next = spans->buckets[bucket];
    spans->buckets[bucket] = &span->link;
    bitmap_assign(spans->filled, bucket, true);
    owner_add(&spans->bytes, span->size);
    if (unlikely(overflows)) {
        cache_upkeep(cache);
    }
}

void cache_shrink_spans(struct cache *cache, unsigned shift) {
    struct span_cache *spans = &cache->spans;
    evict_down_to(spans, 0);
    budget_adjust(cache, (spans->capacity >> shift) - spans->capacity);
    spans->capacity >>= shift;
}
