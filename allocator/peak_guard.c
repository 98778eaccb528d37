#include "peak_guard.h"

#include "depot.h"
#include "footprint.h"
#include "options.h"

// What is released here will be faulted in again. At this rate that costs a few percent of the time
// at most; a program that needs more gets a higher peak, below which nothing is guarded.
#define BYTES_PER_MS (48 * KIB)
#define SAVINGS_FIRST_MS 50
#define SAVINGS_MAX_MS 400
#define IDLE_TOLERATED (512 * KIB)
#define IDLE_TOLERATED_DIVISOR 128

// Threads update these without a lock: a lost update shifts the guard a little, and no more.
static _Atomic size_t ceiling;
static _Atomic uint64_t paid_until;

static size_t spare(enum idle_kind kind) {
    size_t tolerated = IDLE_TOLERATED + footprint_used() / IDLE_TOLERATED_DIVISOR;
    size_t idle = relaxed_load(&footprint.idle[kind]);
    return idle > tolerated ? idle - tolerated / 2 : 0;
}

void peak_guard(bool spans_did_not_fit) {
    size_t excess = sub_or_zero(relaxed_load(&footprint.resident), relaxed_load(&ceiling));
    if (!excess) {
        return;
    }
    size_t of_spans = spans_did_not_fit ? min_size(spare(IDLE_IN_SPANS), excess) : 0;
    size_t of_pools = min_size(spare(IDLE_IN_POOLS), max_size(excess, IDLE_TOLERATED) - of_spans);
    if (of_spans + of_pools && option_get(OPTION_RELEASE) != RELEASE_NEVER) {
        uint64_t now = os_milliseconds();
        uint64_t since = relaxed_load(&paid_until);
since = max_size(since ? since : sub_or_zero(now, SAVINGS_FIRST_MS), sub_or_zero(now, SAVINGS_MAX_MS));
        size_t affordable = sub_or_zero(now, since) * BYTES_PER_MS;
        size_t released = span_release(min_size(of_spans, affordable));
        released += depots_release(min_size(of_pools, sub_or_zero(affordable, released)));
        relaxed_store(&paid_until, since + released / BYTES_PER_MS);
    }
    peak_raise(&ceiling, relaxed_load(&footprint.resident));
}

