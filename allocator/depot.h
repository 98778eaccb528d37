// Depots hold the pools. There is one per size class and shard, each with its own lock; a thread
// refills from its shard's, and a block always returns to the depot of its pool.
#pragma once

#include "pool.h"

// Pools are shelved by how much of them is free, in quarters.
enum { SHELF_QUARTERS = 4, SHELF_EMPTY = SHELF_QUARTERS, SHELVES, SHELF_NONE = SHELVES };

struct depot {
    _Alignas(CACHE_LINE) struct lock lock;
    _Atomic unsigned age;          // epochs since a thread of its shard took from it
    struct link *shelves[SHELVES]; // pools with a free block
    _Atomic unsigned empty_pools;
    struct link *with_idle_pages;
    _Atomic size_t free_blocks;
    _Atomic size_t idle_bytes;
    size_t pools;
    size_t cold_bytes; // pages of its pools that are not resident
    size_t refills;    // of caches, from it
    size_t flushes;    // of caches, to it
};

struct pool_count {
    _Atomic size_t now;
    _Atomic size_t peak;
};

extern HIDDEN struct depot depots[SHARD_LIMIT][CLASS_END];
extern HIDDEN struct pool_count class_pools[CLASS_END];
// Threads in each shard, and how many shards have ever had one.
extern HIDDEN _Atomic unsigned shard_threads[SHARD_LIMIT];
extern HIDDEN _Atomic size_t shards_used;

// Stores up to `count` blocks downwards from `end`, and returns how many: none if out of memory.
size_t depot_take(size_t shard, size_t size_class, void **end, size_t count);

struct depot_receipt {
    size_t runs;      // of blocks that lay close together
    size_t left_idle; // bytes of the pages that now hold none
};

// Overwrites the array.
struct depot_receipt depot_give(size_t size_class, void **blocks, size_t count);

// For a pool in which the caller holds a block.
void depot_watch_pool(struct pool *pool, bool is_watched);

// Called once an epoch.
void depots_age(void);
// Turns empty pools into free spans, but for `kept` in each depot.
void depots_drop_empty_pools(unsigned kept);
// Gives the OS about `bytes` of idle pages, and returns how many it did.
size_t depots_release(size_t bytes);

void depots_visit_locks(lock_visitor *visit);

INLINE size_t shard_count(void) {
    return max_size(relaxed_load(&shards_used), 1);
}
