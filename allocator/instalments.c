#include "instalments.h"

#include "depot.h"

// Scattered pages take a system call each; a span's go together, and keep their huge pages.
#define LEAST_OF_POOLS (256 * KIB)
#define LEAST_OF_SPANS HUGE_PAGE_SIZE
// A program that seldom calls pays more at a time.
#define BYTES_PER_MS (2 * MIB)
// So that a debt shrinks faster than frees can add to it, and is gone before they end.
#define NEWLY_IDLE_FACTOR 8

// Threads update these without a lock: a lost update releases a little more or less, and no more.
static struct {
    _Alignas(CACHE_LINE) _Atomic uint64_t time; // of the last call
    _Atomic size_t bytes[IDLE_KINDS];
    _Atomic size_t idle_seen[IDLE_KINDS]; // at the last payment
} debt;

void instalments_owe(enum idle_kind kind, size_t bytes) {
    if (!relaxed_load(&debt.bytes[kind])) {
        relaxed_store(&debt.idle_seen[kind], footprint_idle_in(kind));
    }
    peak_raise(&debt.bytes[kind], bytes);
}

static NOINLINE size_t pay(enum idle_kind kind, uint64_t waited) {
    size_t owed = relaxed_load(&debt.bytes[kind]);
    size_t idle = footprint_idle_in(kind);
    size_t seen = relaxed_load(&debt.idle_seen[kind]);
    // What the program has used again meanwhile is no longer owed.
    owed = sub_or_zero(owed, sub_or_zero(seen, idle));
    size_t due =
        min_size(owed, (kind == IDLE_IN_SPANS ? LEAST_OF_SPANS : LEAST_OF_POOLS) +
                           waited * BYTES_PER_MS + NEWLY_IDLE_FACTOR * sub_or_zero(idle, seen));
    size_t released = kind == IDLE_IN_SPANS ? span_release(due) : depots_release(due);
    footprint_settle_idle();
    relaxed_store(&debt.bytes[kind], released ? sub_or_zero(owed, released) : 0);
    relaxed_store(&debt.idle_seen[kind], footprint_idle_in(kind));
    return released;
}

size_t instalments_pay(uint64_t time) {
    uint64_t waited = sub_or_zero(time, relaxed_load(&debt.time));
    if (waited) {
        relaxed_store(&debt.time, time);
    }
    if (unlikely(relaxed_load(&debt.bytes[IDLE_IN_SPANS]))) {
        pay(IDLE_IN_SPANS, waited);
    }
    return unlikely(relaxed_load(&debt.bytes[IDLE_IN_POOLS])) ? pay(IDLE_IN_POOLS, waited) : 0;
}
