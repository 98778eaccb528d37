#include "peak_guard.h"

#include "depot.h"
#include "footprint.h"
#include "options.h"

// What is released here will be faulted in again, so the guard may cost only this share of the
// time. A program that needs more gets a higher peak, below which nothing is guarded.
#define TIME_DIVISOR 40
#define REFAULT_NS_PER_KIB 500
#define SAVINGS_MAX_NS 400000000
#define STEP (256 * KIB)
#define IDLE_TOLERATED (512 * KIB)
#define IDLE_TOLERATED_DIVISOR 128

// Threads update these without a lock: a lost update shifts the guard a little, and no more.
static _Atomic size_t ceiling;
static _Atomic uint64_t paid_until;

static size_t spare(enum idle_kind kind, size_t also_tolerated) {
    size_t tolerated = also_tolerated + IDLE_TOLERATED + footprint_used() / IDLE_TOLERATED_DIVISOR;
    size_t idle = footprint_idle_in(kind);
    return idle > tolerated ? idle - tolerated / 2 : 0;
}

static void release_while_affordable(size_t (*release)(size_t bytes), size_t bytes) {
    if (!bytes || option_get(OPTION_RELEASE) == RELEASE_NEVER) {
        return;
    }
    uint64_t now = os_nanoseconds();
    uint64_t paid = relaxed_load(&paid_until);
    paid = max_size(paid, sub_or_zero(now, paid ? SAVINGS_MAX_NS : 1));
    for (size_t released = STEP; bytes && released && paid < now;
         bytes = sub_or_zero(bytes, released)) {
        uint64_t start = now;
        released = release(min_size(bytes, STEP));
        now = os_nanoseconds();
        paid += (now - start + released / KIB * REFAULT_NS_PER_KIB) * TIME_DIVISOR;
    }
    relaxed_store(&paid_until, paid);
}

void peak_guard(bool spans_did_not_fit) {
    size_t excess = sub_or_zero(relaxed_load(&footprint.resident), relaxed_load(&ceiling));
    if (excess) {
        // A small block may be the first on a huge page, whose rest is about to be used.
        size_t of_spans = min_size(spare(IDLE_IN_SPANS, spans_did_not_fit ? 0 : 2 * HUGE_PAGE_SIZE),
                                   max_size(excess, STEP));
        release_while_affordable(span_release, of_spans);
        if (spare(IDLE_IN_POOLS, 0)) {
            depots_drop_empty_pools(1);
        }
        release_while_affordable(
            depots_release, min_size(spare(IDLE_IN_POOLS, 0), max_size(excess, STEP) - of_spans));
        peak_raise(&ceiling, relaxed_load(&footprint.resident));
    }
}
