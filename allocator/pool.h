// A pool: 64 KiB of equal blocks, whose state is a bitmap kept outside it.
#pragma once

#include "misuse.h"
#include "span.h"

// All but the first four fields belong to the lock of the pool's depot.
struct pool {
    uintptr_t start;
    struct span *span;
    uint8_t size_class;
    uint8_t shard;
    uint8_t first_word; // no bit is set in the words before this one
    uint8_t shelf;      // which of its depot's lists holds it
    uint16_t free_count;
    page_mask idle_pages;         // resident, with every block on them free
    page_mask keyless_pages;      // were released, and may hold freed blocks that have no key since
    bool is_watched;              // the profiler must see its frees
    uint32_t unsettled;           // blocks just marked free, above a mask of their pages
    struct link link;             // on its shelf
    struct link idle_link;        // while it has idle pages
    _Atomic uint64_t free_bits[]; // a cached block is not free
};

// An empty pool, or NULL.
struct pool *pool_create(size_t size_class, size_t shard, enum span_fill fill);
// Returns its span, for the caller to give back.
struct span *pool_destroy(struct pool *pool);
size_t pool_metadata_size(size_t size_class);
// Brings the side table up to date with it.
void pool_tag(const struct pool *pool);

// Takes the lowest `count` free blocks, which the pool must have, and stores them downwards from
// `end`, so that a stack hands them out in address order. Returns false at the memory limit.
bool pool_take(struct pool *pool, void **end, size_t count);
// Brings the counts up to date after pool_mark_free, and returns how many blocks that freed.
size_t pool_settle(struct pool *pool);
// Gives the idle pages to the OS, and returns how many bytes it took.
size_t pool_release(struct pool *pool);

INLINE struct pool *pool_of(uintptr_t address) {
    return *map_owner(address);
}

INLINE void pool_prefetch(uintptr_t block, struct size_class layout) {
    uintptr_t pool = (uintptr_t)pool_of(block);
    __builtin_prefetch((void *)pool, 1);
    __builtin_prefetch(
        (void *)(pool + sizeof(struct pool) + block_index(block, layout.reciprocal) / 8), 1);
}

// The class of the pool that a tag of `address` stands for, or CLASS_NONE.
INLINE size_t pool_class_at(uintptr_t address, unsigned tag) {
    return unlikely(tag_is_watched(tag)) ? pool_of(address)->size_class : tag_class(tag);
}

#define UNSETTLED_SHIFT 16

// The half of a free that runs once a block; pool_settle is the half that runs once a pool.
// Takes blocks from the start of the array while they share a word of the bitmap; returns how many.
INLINE size_t pool_mark_free(struct pool *pool, void *const *blocks, size_t count,
                             struct size_class layout) {
    uintptr_t block = (uintptr_t)blocks[0];
    size_t word = block_index(block, layout.reciprocal) / WORD_BITS;
    size_t word_offset = word * WORD_BITS * layout.size;
    uintptr_t word_start = align_down(block, UNIT_SIZE) + word_offset;
    size_t word_reach = min_size(WORD_BITS, layout.blocks - word * WORD_BITS) * layout.size;
    if (unlikely(block - word_start >= word_reach)) {
        misuse_report(block);
    }
    uint64_t before = relaxed_load(&pool->free_bits[word]);
    uint64_t bits = before;
    size_t done = 0;
    do {
        uint64_t bit = 1ULL << ((block - word_start) * layout.reciprocal >> 32);
        if (unlikely(bits & bit)) {
            misuse_double_free(block);
        }
        bits |= bit;
    } while (++done < count && (block = (uintptr_t)blocks[done]) - word_start < word_reach);
    relaxed_store(&pool->free_bits[word], bits);
    size_t first_page =
        (word_offset + (size_t)lowest_bit(bits ^ before) * layout.size) >> os_page_shift;
    size_t last_page =
        (word_offset + (highest_bit(bits ^ before) + 1UL) * layout.size - 1) >> os_page_shift;
    pool->unsettled = (pool->unsettled | ((2U << last_page) - (1U << first_page))) +
                      (uint32_t)(done << UNSETTLED_SHIFT);
    return done;
}

INLINE size_t pool_cold_bytes(const struct pool *pool) {
    return page_mask_bytes(page_mask_of(0, UNIT_SIZE - 1) ^
                           relaxed_load(map_resident(pool->start)));
}

// Needs no lock for a block that the caller holds, since nobody else changes its bit.
INLINE bool pool_block_is_free(const struct pool *pool, uintptr_t block) {
    size_t index = block_index(block, size_classes[pool->size_class].reciprocal);
    return relaxed_load(&pool->free_bits[index / WORD_BITS]) >> (index % WORD_BITS) & 1;
}
