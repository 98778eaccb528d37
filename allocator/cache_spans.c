// Fills, empties and sizes the part of a thread's cache that holds blocks too big for a pool.
#include "cache_registry.h"
#include "cache_upkeep.h"
#include "depot.h"
#include "footprint.h"
#include "span_recycler.h"

#define CAPACITY_MAX_COOL MIB
#define CAPACITY_MAX (10 * MIB)
#define CAPACITY_HEAP_DIVISOR 8
// At this rate a trip to the span heap for each block would take a tenth of the thread's time.
#define HOT_ALLOCATIONS_PER_MS 500
#define CLOCK_STEP_MS 4
// Slack adds up in a big heap, and buys nothing at a low rate.
#define SMALL_HEAP (64 * MIB)
enum { SLACK_SHIFT_HOT_SMALL_HEAP = 2, SLACK_SHIFT_HOT = 3, SLACK_SHIFT_USUAL = 5 };
#define PAGE_ALIGNED_MIN (256 * KIB)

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
    size_t most = spans->is_hot ? max_size(CAPACITY_MAX, footprint_used() / CAPACITY_HEAP_DIVISOR)
                                : CAPACITY_MAX_COOL;
    if (spans->capacity + size <= most && budget_allows(cache, size)) {
        spans->capacity += size;
        budget_adjust(cache, size);
    }
}

static void tick(struct cache *cache) {
    struct span_cache *spans = &cache->spans;
    cache_upkeep(cache);
    // However long the thread then waited for a processor, it allocated within one step of the
    // clock.
    uint64_t elapsed = min_size(cache->tick_time - spans->rate_time, CLOCK_STEP_MS);
    if (elapsed) {
        // It takes a clear drop to cool down, since a cool cache is slower.
        spans->is_hot =
            spans->allocations * (spans->is_hot ? 4 : 1) >= elapsed * HOT_ALLOCATIONS_PER_MS;
        spans->rate_time = cache->tick_time;
        spans->allocations = 0;
    }
    spans->slack_shift = !spans->is_hot ? SLACK_SHIFT_USUAL
                         : relaxed_load(&footprint.resident) < SMALL_HEAP
                             ? SLACK_SHIFT_HOT_SMALL_HEAP
                             : SLACK_SHIFT_HOT;
    spans->countdown = cache_next_countdown(cache);
    spans->allocations += spans->countdown;
}

static struct span *pop_fitting(struct span_cache *spans, const struct span_request *request) {
    size_t bucket = span_bucket(request->size);
    bucket += spans->buckets[bucket] && bucket_top(spans, bucket)->size < request->size;
    return span_cache_pop_from(spans, bucket, request->size, max_size(request->alignment, 1));
}

static void note_turned_away(struct span_cache *spans, size_t bytes) {
    spans->turned_away = min_size(spans->turned_away + bytes, CAPACITY_MAX);
}

// Takes in what other threads have freed of this shard's blocks. Returns false if that is nothing.
static bool adopt_recycled(struct cache *cache) {
    struct span_cache *spans = &cache->spans;
    struct link *chain =
        spans->is_hot && shard_count() > 1 ? span_recycler_take(cache->shard) : NULL;
    if (!chain) {
        return false;
    }
    while (chain) {
        struct span *span = CONTAINER_OF(chain, struct span, link);
        chain = chain->next;
        bucket_push(spans, span);
    }
    note_turned_away(spans, sub_or_zero(relaxed_load(&spans->bytes), spans->capacity));
    evict_down_to(spans, spans->capacity);
    return true;
}

static struct span *find_cached(struct cache *cache, const struct span_request *request) {
    struct span_cache *spans = &cache->spans;
    if (!spans->countdown) {
        tick(cache);
    }
    spans->countdown--;
    struct span *span = pop_fitting(spans, request);
    if (!span && adopt_recycled(cache)) {
        span = pop_fitting(spans, request);
    }
    if (!span) {
        note_empty(cache, request->size);
    } else if (request->dirty) {
        *request->dirty = span_range(span);
    }
    return span;
}

struct span *cache_allocate_span(struct cache *cache, struct span_request *request) {
    if (cache && request->size < CACHED_SPAN_MAX && request->fill != FILL_GROWING) {
        struct span *span = find_cached(cache, request);
        if (span) {
            return span;
        }
        // Cut to its bucket's size, each block can stand for any other.
        if (cache->spans.is_hot) {
            request->size = align_up(request->size,
                                     (size_t)1 << (highest_bit(request->size) - BUCKET_STEP_SHIFT));
        }
    } else {
        cache_upkeep(cache);
    }
    // A program that walks a reused block by pages then finds the same lines still in its caches.
    if (request->size >= PAGE_ALIGNED_MIN) {
        request->size = align_up(request->size, 4 * KIB);
        request->alignment = max_size(request->alignment, 4 * KIB);
    }
    request->shard = cache ? cache->shard : 0;
    return span_take(request);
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
    note_turned_away(spans, before - relaxed_load(&spans->bytes));
}

void cache_free_span(struct cache *cache, struct span *span) {
    if (!cache || !span_suits_cache(span)) {
        span_give(span);
    } else if (!span_cache_push(&cache->spans, span) && !span_recycler_give(cache->shard, span)) {
        overflow(cache, span);
    }
    cache_upkeep(cache);
}

void cache_shrink_spans(struct cache *cache, unsigned shift) {
    struct span_cache *spans = &cache->spans;
    evict_down_to(spans, 0);
    budget_adjust(cache, (spans->capacity >> shift) - spans->capacity);
    spans->capacity >>= shift;
    spans->turned_away = 0;
}
