// Carries bundles of freed blocks from the thread that freed them to the shard that allocates
// them, without a trip through the bitmaps.
#pragma once

#include "lock.h"

// Takes the whole bundle, or returns false.
bool recycler_give(size_t own_shard, size_t size_class, void *const *blocks, size_t count);
// Stores up to `count` blocks from `first` on, and returns how many.
size_t recycler_take(size_t shard, size_t size_class, void **first, size_t count);
// Returns bundles to their pools: all, or those of the classes that nobody took from since the
// last call.
void recyclers_drain(bool all);
size_t recyclers_count(size_t size_class);
void recyclers_visit_locks(lock_visitor *visit);
