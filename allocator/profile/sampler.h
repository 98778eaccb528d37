// Picks the blocks to record. The heap calls these from its slow paths alone: a bin's countdown is
// cut short so that it runs out at the block that is to be sampled.
#pragma once

#include "allocator/cache.h"
#include "ledger.h"

// The mean bytes between samples, or BND_PROFILE_EXACT. 0 until profiling first starts, and fixed
// from then on.
extern HIDDEN _Atomic size_t sampler_rate;
extern HIDDEN _Atomic bool sampler_is_running;

INLINE bool sampler_is_on(void) {
    return unlikely(atomic_load_explicit(&sampler_is_running, memory_order_acquire));
}

// Gets a small block, from `take` if need be. Here and below, `cache` may be NULL.
void *sampler_take_small(struct cache *cache, size_t size_class, size_t size,
                         void *(*take)(struct cache *cache, size_t size_class));
// Before and after a slow path takes a big block, which may be NULL.
void sampler_before_span(struct cache *cache);
void sampler_took_span(struct cache *cache, void *block, size_t size, size_t usable);

// Runs `resize` as the end of one block and the start of another.
void *sampler_realloc(void *block, size_t size, void *(*resize)(void *block, size_t size));
// Whether a realloc must go through that.
bool sampler_follows_realloc(const struct span *span, size_t new_usable);

// For the blocks of other layers. Returns whether it recorded this one.
bool sampler_offer(const void *block, size_t size, const char *class_name);
void sampler_forget(const void *block);

// What this thread allocates in between is the profiler's own, and is not recorded. These nest.
void sampler_hush(void);
void sampler_unhush(void);
// Blocks that could not be recorded.
size_t sampler_lost(void);
// Or the child would sample the same blocks as its parent.
void sampler_reseed(void);
