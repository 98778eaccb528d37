#include "sampler.h"

#include "allocator/heap.h"
#include "odds.h"
#include "peak.h"
#include "snapshot.h"
#include "store.h"

#include <binned/profile.h>
#include <errno.h>

// Sizes this close are scaled alike, whichever of them a reader takes for all.
#define RANGES_SHIFT 3U
#define EXACT_TICK_INTERVAL 64

_Atomic size_t sampler_rate;
_Atomic bool sampler_is_running;
static _Atomic size_t lost;

static __thread struct {
    uint64_t random_state; // 0 until it is seeded
    float bytes_left;      // before the next sample of a block that no bin counts; or 0
    unsigned hushes;
} self __attribute__((tls_model("initial-exec")));

static bool is_exact(void) {
    return relaxed_load(&sampler_rate) == BND_PROFILE_EXACT;
}

static double draw_gap(void) {
    if (unlikely(!self.random_state)) {
        self.random_state = hash_add(hash_add(os_random(), (uintptr_t)&self), os_nanoseconds());
    }
    return odds_draw_gap(&self.random_state, relaxed_load(&sampler_rate));
}

static bool picks(size_t size) {
    if (is_exact()) {
        return true;
    }
    double left = (self.bytes_left > 0 ? self.bytes_left : draw_gap()) - (double)size;
    // A float counts exactly only so far. Beyond that a fresh draw each time has the same odds.
    self.bytes_left = left > 0 && left < 0x1p23 ? (float)left : 0;
    return left <= 0;
}

static size_t size_range_of(size_t size) {
    unsigned dropped = highest_bit(size | 1U << RANGES_SHIFT) - RANGES_SHIFT;
    return is_exact() ? 0 : size >> dropped << dropped;
}

INLINE bool record_from_here(const void *block, size_t size, const char *class_name) {
    if (self.hushes) {
        return false;
    }
    int saved_errno = errno;
    self.hushes++;
    struct trace trace;
    unwinder_trace(&trace, &CALLER_FRAME());
    struct site *site = site_intern(&trace, class_name, size_range_of(size));
    bool is_recorded = site && ledger_add((uintptr_t)block, size, site);
    if (unlikely(!is_recorded)) {
        relaxed_add(&lost, 1);
    } else if (unlikely(peak_is_followed) && peak_claim_snapshot()) {
        snapshot_take_peak();
    }
    self.hushes--;
    errno = saved_errno;
    return is_recorded;
}

static NOINLINE bool record(const void *block, size_t size, const char *class_name) {
    return record_from_here(block, size, class_name);
}

// While a countdown runs, its draw has said that these blocks are not sampled. One that was
// cleared, or that ran out before the draw's block, says nothing of this one.
static bool picks_small(struct cache *cache, size_t size_class) {
    if (is_exact()) {
        return true;
    }
    if (cache && relaxed_load(&cache->bins[size_class].top) & COUNTDOWN_MASK) {
        return false;
    }
    return (cache && cache->samples_due >> size_class & 1) || picks(size_class_size(size_class));
}

// The distribution has no memory, so each slow path may drop the last draw for a new one.
static void countdown_redraw(struct cache *cache, size_t size_class) {
    _Atomic uint64_t *top = &cache->bins[size_class].top;
    uint64_t countdown = relaxed_load(top) & COUNTDOWN_MASK;
    double skipped = is_exact() ? 0 : draw_gap() / (double)size_class_size(size_class);
    bool is_due = skipped < (double)countdown;
    if (is_due) {
        owner_sub(top, countdown - (uint64_t)skipped);
    }
    bitmap_assign(&cache->samples_due, size_class, is_due);
}

// Every block comes through here then, and few need the upkeep of a slow path.
static void *pop_for_exact(struct cache *cache, size_t size_class) {
    struct bin *bin = &cache->bins[size_class];
    if (!bin->head || ++cache->exact_blocks % EXACT_TICK_INTERVAL == 0) {
        return NULL;
    }
    relaxed_store(&bin->top, (relaxed_load(&bin->top) & ~COUNTDOWN_MASK) + 1);
    return bin_pop(bin);
}

void *sampler_take_small(struct cache *cache, size_t size_class, size_t size,
                         void *(*take)(struct cache *cache, size_t size_class)) {
    void *block = is_exact() && cache ? pop_for_exact(cache, size_class) : NULL;
    bool is_picked = block || picks_small(cache, size_class);
    if (!block) {
        block = take(cache, size_class);
        if (cache) {
            countdown_redraw(cache, size_class);
        }
    }
    if (block && is_picked) {
        // In line, which leaves one frame less to step over.
        record_from_here(block, is_exact() ? size : size_class_size(size_class), NULL);
    }
    return block;
}

// Big blocks differ in size, so each must come here. Their countdown is set aside in between.
void sampler_before_span(struct cache *cache) {
    if (cache && !cache->spans.countdown) {
        cache->spans.countdown = cache->span_countdown_aside;
    }
}

static void offer_block(void *block, size_t size, size_t usable) {
    if (picks(usable)) {
        record(block, is_exact() ? size : usable, NULL);
    }
}

void sampler_took_span(struct cache *cache, void *block, size_t size, size_t usable) {
    if (cache) {
        cache->span_countdown_aside = cache->spans.countdown;
        cache->spans.countdown = 0;
    }
    if (block) {
        offer_block(block, size, usable);
    }
}

// A sample has the block's usable size, so it stays right for as long as that does.
bool sampler_follows_realloc(const struct span *span, size_t new_usable) {
    return is_exact() || (span && span->usable != new_usable);
}

void *sampler_realloc(void *block, size_t size, void *(*resize)(void *block, size_t size)) {
    struct entry old = ledger_remove((uintptr_t)block);
    self.hushes++;
    void *resized = resize(block, size);
    self.hushes--;
    if (resized && sampler_is_on()) {
        offer_block(resized, size, heap_usable_size(resized));
    } else if (!resized && old.site && !ledger_add((uintptr_t)block, old.size, old.site)) {
        relaxed_add(&lost, 1);
    }
    return resized;
}

bool sampler_offer(const void *block, size_t size, const char *class_name) {
    return sampler_is_on() && picks(size) && record(block, size, class_name);
}

void sampler_forget(const void *block) {
    ledger_remove((uintptr_t)block);
}

void sampler_hush(void) {
    self.hushes++;
}

void sampler_unhush(void) {
    self.hushes--;
}

size_t sampler_lost(void) {
    return relaxed_load(&lost);
}

void sampler_reseed(void) {
    self.random_state = 0;
    self.bytes_left = 0;
}
