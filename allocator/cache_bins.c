// Refills, flushes and sizes the bins of a thread's cache.
#include "cache_registry.h"
#include "cache_upkeep.h"
#include "depot.h"
#include "footprint.h"
#include "record.h"
#include "recycler.h"

#include <string.h>

// A bin that only ever fills, or only empties, grows to a batch, which pays for the lock.
#define BATCH_BYTES (32 * KIB)
#define BATCH_MIN 7
#define BATCH_MAX 255
// One that does both by turns grows on, until the swings fit in it.
#define BIN_BYTES_MAX MIB
#define CAPACITY_MAX 4095
// A bin's first capacity is about this, whatever the budget says.
#define FIRST_BYTES KIB
#define FIRST_MAX 15
// A flush that leaves this many times its own size idle came from the last blocks of their pages.
#define PINNING_FACTOR 8

static size_t bin_capacity(const struct cache *cache, size_t size_class) {
    return relaxed_load(&cache->bins[size_class].capacity);
}

static void **bin_bottom(const struct cache *cache, size_t size_class) {
    return (void **)(relaxed_load(&cache->limits[size_class]) >> TOP_SHIFT) -
           bin_capacity(cache, size_class);
}

static void bin_set_top(struct cache *cache, size_t size_class, void **top) {
    uint64_t countdown = relaxed_load(&cache->tops[size_class]) & COUNTDOWN_MASK;
    relaxed_store(&cache->tops[size_class], top ? (uint64_t)top << TOP_SHIFT | countdown : 0);
}

// A stack too big for a record is a span, and keeps its address just past its end.
static void **stack_allocate(size_t capacity) {
    size_t size = (capacity + 1) * sizeof(void *);
    if (size <= RECORD_MAX) {
        return record_allocate(size);
    }
    struct span *span = span_take(&(struct span_request){.size = size + SPAN_GRAIN});
    if (!span) {
        return NULL;
    }
    relaxed_add(&footprint.metadata, span->size);
    void **stack = (void **)span->start;
    stack[capacity + 1] = span;
    return stack;
}

static void stack_free(void **stack, size_t capacity) {
    size_t size = (capacity + 1) * sizeof(void *);
    if (size <= RECORD_MAX) {
        record_free(stack, size);
        return;
    }
    struct span *span = stack[capacity + 1];
    relaxed_sub(&footprint.metadata, span->size);
    span_give(span);
}

// The bin's blocks must fit. It stays as it is if there is no memory.
static void bin_resize(struct cache *cache, size_t size_class, size_t capacity) {
    size_t old_capacity = bin_capacity(cache, size_class);
    size_t count = cache_count(cache, size_class);
    void **stack = NULL;
    if (capacity == old_capacity || (capacity && !(stack = stack_allocate(capacity)))) {
        return;
    }
    if (stack) {
        stack[0] = NULL;
    }
    if (stack && count) {
        memcpy(stack + 1, bin_bottom(cache, size_class), count * sizeof *stack);
    }
    if (old_capacity) {
        stack_free(bin_bottom(cache, size_class) - 1, old_capacity);
    }
    relaxed_store(&cache->bins[size_class].capacity, (uint16_t)capacity);
    relaxed_store(&cache->limits[size_class],
                  stack ? (uint64_t)(stack + 1 + capacity) << TOP_SHIFT : 0);
    bin_set_top(cache, size_class, stack ? stack + 1 + count : NULL);
    cache->reciprocals[size_class] = size_classes[size_class].reciprocal;
    budget_adjust(cache, (capacity - old_capacity) * size_class_size(size_class));
}

// The greatest capacity that is at most `blocks`, and at least 1.
static size_t capacity_within(size_t blocks) {
    return ((size_t)1 << highest_bit(max_size(blocks, 1) + 1)) - 1;
}

static size_t batch_of(size_t size_class) {
    return clamp_size(block_index(BATCH_BYTES, size_classes[size_class].reciprocal), BATCH_MIN,
                      BATCH_MAX);
}

// Returns whether the bin has turned round: its last miss was of the other kind.
static bool bin_note_miss(struct cache *cache, size_t size_class, enum miss miss) {
    struct bin *bin = &cache->bins[size_class];
    bool turned = bin->last_miss != miss && bin->last_miss != MISS_NONE;
    bin->last_miss = (uint8_t)miss;
    bin->draining &= miss == MISS_FULL;

    size_t size = size_class_size(size_class);
    size_t capacity = bin_capacity(cache, size_class);
    size_t doubled = 2 * capacity + 1;
    if (!capacity) {
        bin_resize(cache, size_class, capacity_within(min_size(FIRST_BYTES / size, FIRST_MAX)));
    } else if (!bin->draining &&
               (turned ? doubled <= CAPACITY_MAX && doubled * size <= BIN_BYTES_MAX
                       : doubled <= batch_of(size_class)) &&
               budget_allows(cache, (capacity + 1) * size)) {
        bin_resize(cache, size_class, doubled);
    }
    return turned;
}

static void bin_refill(struct cache *cache, size_t size_class) {
    bool turned = bin_note_miss(cache, size_class, MISS_EMPTY);
    size_t capacity = bin_capacity(cache, size_class);
    if (!capacity) {
        return;
    }
    size_t wanted = min_size(turned ? (capacity + 1) / 2 : capacity, batch_of(size_class) + 1);
    void **bottom = bin_bottom(cache, size_class);
    size_t count = recycler_take(cache->shard, size_class, bottom, capacity);
    if (!count) {
        count = depot_take(cache->shard, size_class, bottom + wanted, wanted);
        if (count < wanted) {
            memmove(bottom, bottom + wanted - count, count * sizeof *bottom);
        }
    }
    bin_set_top(cache, size_class, bottom + count);
}

void *cache_allocate(struct cache *cache, size_t size_class) {
    if (cache) {
        cache_upkeep(cache);
        if (!cache_count(cache, size_class)) {
            bin_refill(cache, size_class);
        }
        uint64_t top = relaxed_load(&cache->tops[size_class]);
        if (top && !(top & COUNTDOWN_MASK)) {
            relaxed_store(&cache->tops[size_class], top + cache_next_countdown(cache));
        }
        if (top) {
            return cache_pop(cache, size_class);
        }
    }
    void *block = NULL;
    if (depot_take(0, size_class, &block + 1, 1)) {
        *(block_word *)block = 0;
    }
    return block;
}

// Flushes the oldest `count` blocks. Returns the bytes of the pages that this left idle.
static size_t bin_flush(struct cache *cache, size_t size_class, size_t count, bool may_recycle) {
    void **bottom = bin_bottom(cache, size_class);
    size_t kept = cache_count(cache, size_class) - count;
    size_t left_idle = 0;
    if (!may_recycle || !recycler_give(cache->shard, size_class, bottom, count)) {
        left_idle = depot_give(size_class, bottom, count);
    }
    memmove(bottom, bottom + count, kept * sizeof *bottom);
    bin_set_top(cache, size_class, bottom + kept);
    return left_idle;
}

static void bin_make_room(struct cache *cache, size_t size_class) {
    bool turned = bin_note_miss(cache, size_class, MISS_FULL);
    size_t capacity = bin_capacity(cache, size_class);
    if (!capacity || cache_count(cache, size_class) < capacity) {
        return;
    }
    size_t count = turned ? (capacity + 1) / 2 : capacity;
    size_t left_idle = bin_flush(cache, size_class, count, true);
    // A program that now stops calling would leave a page pinned by each block in the bin.
    if (!turned && left_idle > count * size_class_size(size_class) * PINNING_FACTOR &&
        release_is_under_way()) {
        cache->bins[size_class].draining = true;
        bin_resize(cache, size_class, capacity_within(capacity / 2));
    }
}

void cache_free(struct cache *cache, size_t size_class, void *block) {
    if (cache && cache_push(cache, size_class, block)) {
        return;
    }
    if (cache) {
        bin_make_room(cache, size_class);
    }
    if (!cache || !cache_push(cache, size_class, block)) {
        *(block_word *)block = freed_key((uintptr_t)block);
        depot_give(size_class, &block, 1);
    }
    cache_upkeep(cache);
}

void cache_shrink_bins(struct cache *cache, unsigned shift) {
    for (size_t size_class = CLASS_FIRST; size_class < CLASS_END; size_class++) {
        size_t count = cache_count(cache, size_class);
        if (count) {
            bin_flush(cache, size_class, count, false);
        }
        bin_resize(cache, size_class, bin_capacity(cache, size_class) >> shift);
        cache->bins[size_class].last_miss = MISS_NONE;
    }
}
