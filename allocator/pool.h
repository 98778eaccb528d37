// A pool: 64 KiB of equal blocks, whose state is a bitmap kept outside it.
#pragma once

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
    struct link link;             // on its shelf
    struct link idle_link;        // while it has idle pages
    _Atomic uint64_t free_bits[]; // a cached block is not free
};

// An empty pool, or NULL.
struct pool *pool_create(size_t size_class, size_t shard, enum span_fill fill);
// Returns its span, for the caller to give back.
struct span *pool_destroy(struct pool *pool);
size_t pool_metadata_size(size_t size_class);

// Takes the lowest `count` free blocks, which the pool must have, and stores them downwards from
// `end`, so that a stack hands them out in address order. Returns false at the memory limit.
bool pool_take(struct pool *pool, void **end, size_t count);
// Frees blocks from the start of the array for as long as they are this pool's; returns how many.
size_t pool_put(struct pool *pool, void *const *blocks, size_t count);
// Gives the idle pages to the OS, and returns how many bytes it took.
size_t pool_release(struct pool *pool);

INLINE struct pool *pool_of(uintptr_t address) {
    return *map_owner(address);
}

INLINE void pool_prefetch(uintptr_t block, uint32_t reciprocal) {
    uintptr_t pool = (uintptr_t)pool_of(block);
    __builtin_prefetch((void *)pool, 1);
    __builtin_prefetch((void *)(pool + sizeof(struct pool) + block_index(block, reciprocal) / 8),
                       1);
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
