#include "cache_upkeep.h"

#include "footprint.h"
#include "peak_guard.h"

// A busy thread ticks this seldom. One that allocates slowly ticks every time.
#define TICK_INTERVAL_MAX 512U
// Emptying a cache this often costs a busy thread next to nothing, and unpins what a quiet one
// left at the bottom of its bins.
#define SHRINK_PERIOD_MS 250
#define SHRINK_SHIFT 1U
#define SHRINK_SHIFT_QUIET 3U
#define ALERT_STEP (256 * KIB)

static _Atomic unsigned flush_requests;

void caches_request_flush(void) {
    relaxed_add(&flush_requests, 1);
}

unsigned cache_next_countdown(struct cache *cache) {
    cache->tick_interval = (unsigned)clamp_size(2 * cache->tick_interval, 1, TICK_INTERVAL_MAX);
    cache->allocations += cache->tick_interval;
    return cache->tick_interval;
}

void cache_tick_soon(struct cache *cache) {
    for (size_t size_class = CLASS_FIRST; size_class < CLASS_END; size_class++) {
        _Atomic uint64_t *top = &cache->bins[size_class].top;
        relaxed_store(top, relaxed_load(top) & ~COUNTDOWN_MASK);
    }
    cache->samples_due = 0;
    cache->spans.countdown = 0;
    cache->tick_interval = 0;
}

// A burst of frees is often the end of the work, after which a long countdown might never run out.
static void watch_idle_memory(struct cache *cache) {
    size_t idle = footprint_idle();
    if (idle > cache->alert_idle) {
        cache_tick_soon(cache);
    }
    size_t alert = idle + idle / 4 + ALERT_STEP;
    if (idle > cache->alert_idle || alert < cache->alert_idle / 2) {
        cache->alert_idle = alert;
    }
}

void cache_upkeep(struct cache *cache) {
    struct release_news news = release_tend();
    // Pools grow too, when their released pages are used again.
    peak_guard(false);
    if (!cache) {
        return;
    }
    bool quiet = cache->tick_interval < TICK_INTERVAL_MAX;
    if (news.time != cache->tick_time) {
        cache->tick_time = news.time;
        cache->tick_interval = 0;
    }
    unsigned requests = relaxed_load(&flush_requests);
    if (unlikely(requests != cache->flush_requests_seen || news.heap_shrank)) {
        cache->flush_requests_seen = requests;
        cache_shrink(cache, SHRINK_TO_NOTHING);
    } else if (unlikely(news.time - cache->shrink_time >= SHRINK_PERIOD_MS)) {
        if (cache->shrink_time) {
            cache_shrink(cache, quiet ? SHRINK_SHIFT_QUIET : SHRINK_SHIFT);
        }
        cache->shrink_time = news.time;
    }
    watch_idle_memory(cache);
}
