// Copying every site's figures at each new peak would take too long. Peaks are numbered instead,
// and a site copies its own when it first changes after one.
#include "peak.h"

#include "odds.h"
#include "sampler.h"

#define STEP_DIVISOR 8
#define STEP_MIN (64 * KIB)

bool peak_is_followed;

// Sizes are scaled.
static struct {
    struct lock lock;
    uint64_t number;
    _Atomic size_t live;
    size_t highest;
    _Atomic size_t snapshot_due; // the size from which the next is
} peak;

static void site_catch_up(struct site *site) {
    if (site->peak_seen != peak.number) {
        site->peak_seen = peak.number;
        site->at_peak = site->live;
    }
}

void peak_count_followed(struct site *site, size_t size, bool is_added) {
    size_t scaled = (size_t)((double)size * odds_weight(size, sampler_rate));
    lock_acquire(&peak.lock);
    site_catch_up(site);
    site->live.blocks += is_added ? 1 : -1UL;
    site->live.bytes += is_added ? size : -size;
    owner_add(&peak.live, is_added ? scaled : -scaled);
    if (relaxed_load(&peak.live) > peak.highest) {
        peak.highest = relaxed_load(&peak.live);
        peak.number++;
    }
    lock_release(&peak.lock);
}

static size_t step_after(size_t live) {
    return live + max_size(live / STEP_DIVISOR, STEP_MIN);
}

bool peak_claim_snapshot(void) {
    size_t live = relaxed_load(&peak.live);
    size_t due = relaxed_load(&peak.snapshot_due);
    return live >= due &&
           atomic_compare_exchange_strong(&peak.snapshot_due, &due, step_after(live));
}

void peak_keep_pins(void) {
    for (struct site *site = sites_newest(); site; site = site->next) {
        site->pinned_at_peak = site->pinned;
    }
}

void peak_recall(void) {
    lock_acquire(&peak.lock);
    for (struct site *site = sites_newest(); site; site = site->next) {
        site_catch_up(site);
        site->found = site->at_peak;
        site->pinned = site->pinned_at_peak;
    }
    lock_release(&peak.lock);
}

void peak_restart_after_fork(void) {
    peak.highest = relaxed_load(&peak.live);
    peak.number++;
    relaxed_store(&peak.snapshot_due, step_after(peak.highest));
}

void peak_visit_locks(lock_visitor *visit) {
    visit(&peak.lock);
}
