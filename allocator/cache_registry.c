#include "cache_registry.h"

#include "background.h"
#include "cache_upkeep.h"
#include "depot.h"
#include "footprint.h"
#include "process.h"
#include "record.h"

#include <pthread.h>
#include <string.h>

// A thread may have an even share of the budget while that lasts, and a minimum after that. One
// that has proved busy gets its share regardless, or whatever is left: parked threads cannot be
// made to give theirs up, and must not starve it.
#define BUSY_ALLOCATIONS 100000
#define BUDGET (24 * MIB)
#define BUDGET_HEAP_DIVISOR 16
#define SHARE_MIN (128 * KIB)
// An ended thread's cache keeps its capacities, so that the next thread need not grow them again.
#define SPARE_LIMIT 4
#define SHARDS_MIN 4
_Static_assert(sizeof(struct cache) <= RECORD_MAX, "a cache is one record");

__thread struct cache *thread_cache __attribute__((tls_model("initial-exec")));
static __thread bool thread_has_ended __attribute__((tls_model("initial-exec")));

static struct {
    struct lock lock;
    bool has_key;
    pthread_key_t key;
    _Atomic size_t shard_limit;
    _Atomic size_t threads;
    _Atomic size_t granted;
    size_t spare_count;
    struct cache *spares[SPARE_LIMIT];
} registry;
_Atomic size_t span_bytes_of_ended_threads;
LARGE struct link *caches_by_thread[REGISTRY_SLOTS];

bool budget_allows(const struct cache *cache, size_t bytes) {
    size_t wanted = cache->granted + bytes;
    if (wanted <= SHARE_MIN) {
        return true;
    }
    size_t budget = BUDGET + footprint_used() / BUDGET_HEAP_DIVISOR;
    if (wanted > budget - BUDGET / 2) {
        return false;
    }
    bool within_share = wanted * relaxed_load(&registry.threads) <= budget;
    bool budget_left = relaxed_load(&registry.granted) + bytes <= budget;
    return cache->allocations >= BUSY_ALLOCATIONS ? within_share || budget_left
                                                  : within_share && budget_left;
}

bool budget_is_crowded(const struct cache *cache) {
    return cache->allocations < BUSY_ALLOCATIONS && relaxed_load(&registry.granted) > BUDGET / 2;
}

void budget_adjust(struct cache *cache, size_t change) {
    if (change) {
        cache->granted += change;
        relaxed_add(&registry.granted, change);
    }
}

void caches_count_span_bytes_slow(size_t change) {
    relaxed_add(&span_bytes_of_ended_threads, change);
}

size_t caches_thread_count(void) {
    return relaxed_load(&registry.threads);
}

void caches_set_processors(size_t count) {
    relaxed_store(&registry.shard_limit, min_size(count, SHARD_LIMIT));
}

static struct link **registry_slot(const void *thread) {
    return &caches_by_thread[(uintptr_t)thread / CACHE_LINE % REGISTRY_SLOTS];
}

static void enrol(struct cache *cache) {
    size_t shard = 0;
    for (size_t other = 1; other < max_size(relaxed_load(&registry.shard_limit), SHARDS_MIN);
         other++) {
        if (relaxed_load(&shard_threads[other]) < relaxed_load(&shard_threads[shard])) {
            shard = other;
        }
    }
    relaxed_store(&shards_used, max_size(relaxed_load(&shards_used), shard + 1));
    owner_add(&shard_threads[shard], 1);
    owner_add(&registry.threads, 1);
    cache->shard = shard;
    cache->thread = &thread_cache;
    list_push(registry_slot(cache->thread), &cache->link);
}

static void withdraw(struct cache *cache) {
    list_remove(&cache->link);
    owner_sub(&shard_threads[cache->shard], 1);
    owner_sub(&registry.threads, 1);
    caches_count_span_bytes_slow(relaxed_load(&cache->spans.bytes_in_use));
    relaxed_store(&cache->spans.bytes_in_use, 0);
}

static void cache_delete(struct cache *cache) {
    cache_shrink(cache, SHRINK_TO_NOTHING);
    record_free(cache, sizeof *cache);
}

static void cache_retire(struct cache *cache) {
    cache_shrink(cache, 0);
    lock_acquire(&registry.lock);
    withdraw(cache);
    bool kept = registry.spare_count < SPARE_LIMIT;
    if (kept) {
        registry.spares[registry.spare_count++] = cache;
    }
    lock_release(&registry.lock);
    if (!kept) {
        cache_delete(cache);
    }
}

static void thread_ending(void *cache) {
    // A value that the last thread on this stack set too late is still here: see cache_left_behind.
    if (cache == thread_cache) {
        thread_cache = NULL;
        thread_has_ended = true;
        cache_retire(cache);
        release_tend();
        background_note_ending();
    }
}

// A thread whose first call comes after its key destructors have run ends with a cache. Finding
// another thread at its address proves that it is gone.
static struct cache *cache_left_behind(void) {
    for (struct link *link = *registry_slot(&thread_cache); link; link = link->next) {
        struct cache *cache = CONTAINER_OF(link, struct cache, link);
        if (cache->thread == &thread_cache) {
            return cache;
        }
    }
    return NULL;
}

static struct cache *cache_unused(void) {
    if (registry.spare_count) {
        return registry.spares[--registry.spare_count];
    }
    struct cache *cache = record_allocate(0, sizeof *cache);
    return cache ? memset(cache, 0, sizeof *cache) : NULL;
}

struct cache *cache_create(void) {
    if (thread_has_ended) {
        return NULL;
    }
    process_look_ahead();
    process_start_heap();
    lock_acquire(&registry.lock);
    registry.has_key = registry.has_key || pthread_key_create(&registry.key, thread_ending) == 0;
    bool has_key = registry.has_key;
    struct cache *cache = cache_left_behind();
    if (!cache && (cache = cache_unused())) {
        enrol(cache);
    }
    lock_release(&registry.lock);
    if (cache) {
        // Before the key, whose table glibc may allocate.
        thread_cache = cache;
    }
    if (cache && has_key) {
        pthread_setspecific(registry.key, cache);
    }
    return cache;
}

void caches_drop_spares(void) {
    for (;;) {
        lock_acquire(&registry.lock);
        struct cache *spare = registry.spare_count ? registry.spares[--registry.spare_count] : NULL;
        lock_release(&registry.lock);
        if (!spare) {
            return;
        }
        cache_delete(spare);
    }
}

void cache_totals_add(struct cache_totals *totals, const struct cache *cache) {
    for (size_t size_class = CLASS_FIRST; size_class < CLASS_END; size_class++) {
        totals->blocks[size_class] += bin_count(&cache->bins[size_class]);
    }
    totals->cached_span_bytes += relaxed_load(&cache->spans.bytes);
    totals->span_bytes_in_use += relaxed_load(&cache->spans.bytes_in_use);
    totals->threads++;
}

void caches_count(struct cache_totals *totals) {
    lock_acquire(&registry.lock);
    *totals =
        (struct cache_totals){.span_bytes_in_use = relaxed_load(&span_bytes_of_ended_threads)};
    for (size_t slot = 0; slot < REGISTRY_SLOTS; slot++) {
        for (struct link *link = caches_by_thread[slot]; link; link = link->next) {
            cache_totals_add(totals, CONTAINER_OF(link, struct cache, link));
        }
    }
    lock_release(&registry.lock);
}

void caches_visit_locks(lock_visitor *visit) {
    visit(&registry.lock);
}

void caches_forget_other_threads(void) {
    for (size_t slot = 0; slot < REGISTRY_SLOTS; slot++) {
        for (struct link *link = caches_by_thread[slot], *next; link; link = next) {
            next = link->next;
            struct cache *cache = CONTAINER_OF(link, struct cache, link);
            if (cache != thread_cache) {
                withdraw(cache);
                budget_adjust(cache, -cache->granted);
            }
        }
    }
}
