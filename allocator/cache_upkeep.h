// The housekeeping that every slow path does, and the ticks that bring a thread there regularly
// even if it only ever hits its cache.
#pragma once

#include "cache.h"
#include "release.h"

// May empty the cache, which may be NULL.
void cache_upkeep(struct cache *cache);
// How many allocations to let pass before the next tick.
unsigned cache_next_countdown(struct cache *cache);
// Clears every countdown.
void cache_tick_soon(struct cache *cache);
// Asks every thread to empty its cache in its next slow path.
void caches_request_flush(void);
