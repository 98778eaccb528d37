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
#define CAPACITY_MAX 16383
// A bin's first capacity is about this, whatever the budget says.
#define FIRST_BYTES KIB
#define FIRST_MAX 15
// A flush that leaves this many times its own size idle came from the last blocks of their pages.
#define PINNING_FACTOR 8

static size_t bin_capacity(const struct bin *bin) {
    return relaxed_load(&bin->capacity);
}

// The bin's blocks as an array, oldest first. For a bin that has a capacity.
static void **bin_blocks(struct bin *bin) {
    *(void **)(relaxed_load(&bin->top) >> TOP_SHIFT) = bin->head;
    return (void **)(relaxed_load(&bin->limit) >> TOP_SHIFT) - bin_capacity(bin) + 1;
}

static void bin_set_count(struct bin *bin, void **blocks, size_t count) {
    void **top = blocks + count - 1;
    bin->head = *top;
    relaxed_store(&bin->top,
                  (uint64_t)top << TOP_SHIFT | (relaxed_load(&bin->top) & COUNTDOWN_MASK));
}

// A stack too big for a record is a span, and keeps its address just past its end.
static void **stack_allocate(size_t shard, size_t capacity) {
    size_t size = (capacity + 1) * sizeof(void *);
    if (size <= RECORD_MAX) {
        return record_allocate(shard, size);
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
    struct bin *bin = &cache->bins[size_class];
    size_t old_capacity = bin_capacity(bin);
    size_t count = bin_count(bin);
    void **stack = NULL;
    if (capacity == old_capacity ||
        (capacity && !(stack = stack_allocate(cache->shard, capacity)))) {
        return;
    }
    if (old_capacity) {
        void **blocks = bin_blocks(bin);
        if (stack) {
            memcpy(stack + 1, blocks, count * sizeof *stack);
        }
        stack_free(blocks - 1, old_capacity);
    }
    relaxed_store(&bin->capacity, (uint16_t)capacity);
    if (stack) {
        stack[0] = NULL;
        relaxed_store(&bin->limit, (uint64_t)(stack + capacity) << TOP_SHIFT);
        bin_set_count(bin, stack + 1, count);
    } else {
        relaxed_store(&bin->limit, 0);
        relaxed_store(&bin->top, 0);
        bitmap_assign(&cache->samples_due, size_class, false);
    }
    bin->reciprocal = size_classes[size_class].reciprocal;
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
    size_t capacity = bin_capacity(bin);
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
    struct bin *bin = &cache->bins[size_class];
    bool turned = bin_note_miss(cache, size_class, MISS_EMPTY);
    size_t capacity = bin_capacity(bin);
    if (!capacity) {
        return;
    }
    size_t wanted = min_size(turned ? (capacity + 1) / 2 : capacity, batch_of(size_class) + 1);
    void **blocks = bin_blocks(bin);
    size_t count = recycler_take(cache->shard, size_class, blocks, capacity);
    if (!count) {
        count = depot_take(cache->shard, size_class, blocks + wanted, wanted);
        if (count < wanted) {
            memmove(blocks, blocks + wanted - count, count * sizeof *blocks);
        }
    }
    bin_set_count(bin, blocks, count);
}

void *cache_allocate(struct cache *cache, size_t size_class) {
    if (cache) {
        struct bin *bin = &cache->bins[size_class];
        cache_upkeep(cache);
        if (!bin->head) {
            bin_refill(cache, size_class);
        }
        if (bin->head && !(relaxed_load(&bin->top) & COUNTDOWN_MASK)) {
            owner_add(&bin->top, cache_next_countdown(cache));
        }
        if (bin_capacity(bin)) {
            return bin_pop(bin);
        }
    }
    void *block = NULL;
    if (!depot_take(0, size_class, &block + 1, 1)) {
        return NULL;
    }
    *(block_word *)block = 0;
    return block;
}

// Flushes the oldest `count` blocks.
static struct depot_receipt bin_flush(struct cache *cache, size_t size_class, size_t count,
                                      bool may_recycle) {
    struct bin *bin = &cache->bins[size_class];
    void **blocks = bin_blocks(bin);
    size_t kept = bin_count(bin) - count;
    struct depot_receipt receipt = {0};
    if (!may_recycle || !recycler_give(cache->shard, size_class, blocks, count)) {
        receipt = depot_give(size_class, blocks, count);
    }
    memmove(blocks, blocks + count, kept * sizeof *blocks);
    bin_set_count(bin, blocks, kept);
    return receipt;
}

static void bin_make_room(struct cache *cache, size_t size_class) {
    struct bin *bin = &cache->bins[size_class];
    bool turned = bin_note_miss(cache, size_class, MISS_FULL);
    size_t capacity = bin_capacity(bin);
    if (!capacity || bin_count(bin) < capacity) {
        return;
    }
    size_t count = turned ? (capacity + 1) / 2 : capacity;
    struct depot_receipt receipt = bin_flush(cache, size_class, count, true);
    if (receipt.left_idle && count >= BATCH_MIN) {
        release_note_scattered(receipt.runs > count / 2);
    }
    // A program that now stops calling would leave a page pinned by each block in the bin.
    if (!turned && receipt.left_idle > count * size_class_size(size_class) * PINNING_FACTOR &&
        release_is_under_way()) {
        bin->draining = true;
        bin_resize(cache, size_class, capacity_within(capacity / 2));
    }
}

void cache_free(struct cache *cache, size_t size_class, void *block) {
    if (cache && bin_push(&cache->bins[size_class], block)) {
        return;
    }
    if (cache) {
        bin_make_room(cache, size_class);
    }
    if (!cache || !bin_push(&cache->bins[size_class], block)) {
        *(block_word *)block = freed_key((uintptr_t)block);
        depot_give(size_class, &block, 1);
    }
    cache_upkeep(cache);
}

void cache_shrink_bins(struct cache *cache, unsigned shift) {
    for (size_t size_class = CLASS_FIRST; size_class < CLASS_END; size_class++) {
        struct bin *bin = &cache->bins[size_class];
        if (bin->head) {
            bin_flush(cache, size_class, bin_count(bin), false);
        }
        bin_resize(cache, size_class, bin_capacity(bin) >> shift);
        bin->last_miss = MISS_NONE;
    }
}
