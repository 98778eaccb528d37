// Carries bundles of freed blocks from the thread that freed them to the shard that allocates
// them, without a trip through the bitmaps.
#pragma once

#include "depot.h"

struct recycler {
    _Alignas(CACHE_LINE) struct lock lock;
    // Someone has asked for blocks since the last drain. Nothing is kept for a shard that has
    // stopped allocating.
    _Atomic bool wanted;
    _Atomic size_t count;
    void **blocks;  // a record, with the recycler's share of the byte cap; or NULL
    size_t refills; // of caches, from it
    size_t flushes; // of caches, to it
};

extern HIDDEN struct recycler recyclers[SHARD_LIMIT][CLASS_END];

// Takes the whole bundle, or returns false.
bool recycler_give(size_t own_shard, size_t size_class, void *const *blocks, size_t count);
// Stores up to `count` blocks from `first` on, and returns how many.
size_t recycler_take(size_t shard, size_t size_class, void **first, size_t count);
// Returns bundles to their pools: all, or those of the classes that nobody took from since the
// last call.
void recyclers_drain(bool all);
void recyclers_visit_locks(lock_visitor *visit);
