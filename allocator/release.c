// Idle memory past an allowance goes back at once. The allowance grows when released memory is
// wanted again soon, and whatever stays idle for a whole window goes back regardless.
#include "release.h"

#include "cache_registry.h"
#include "depot.h"
#include "footprint.h"
#include "instalments.h"
#include "options.h"
#include "record.h"
#include "recycler.h"

#define WINDOW_EPOCHS 6
#define WINDOWS_AHEAD 4
#define ALLOWANCE_BASE (8 * MIB)
#define SHEDDING_MIN (8 * MIB)
// A swing that was seen in part is likely bigger, and each lesson costs faults.
#define LEARNING_FACTOR 4
// A heap that has fallen to this share of its size is all but empty.
#define EMPTIED_DIVISOR 24
// A few big blocks that come and go at random fall this far by chance.
#define FINAL_FALL_MIN (48 * MIB)
// Blocks freed in random order leave single pages idle, a system call each, when soon the whole
// pool may be free. So pools may then keep this many times the memory in use.
#define SCATTERED_FACTOR 6
#define SCATTER_MAX 16
// A share of the memory in use, so that a big heap shrinks in few, big steps.
#define ALLOWANCE_DIVISOR 16

// Decay leaves this share, rather than break up huge pages for crumbs.
#define DECAY_FLOOR_DIVISOR 512
// Each epoch forgets this share of what was learned.
#define FORGET_DIVISOR 16
// Below this there is nothing worth a look at the clock.
#define TENDED_HEAP_MIN (512 * KIB)

// Threads update these without a lock: a lost update shifts a heuristic a little, and no more.
static struct {
    _Alignas(CACHE_LINE) _Atomic uint64_t epoch;
    _Atomic size_t scatter; // votes, up to SCATTER_MAX, of the last frees that left pages idle
    _Atomic size_t learned; // the allowance that refaults have earned
    _Atomic size_t proven;  // the refaults themselves
    _Atomic size_t lately_released;    // and not yet wanted back
    _Atomic size_t charged_seen;       // footprint.charged when that was last settled
    _Atomic size_t lowest[IDLE_KINDS]; // the least idle memory in this epoch
    _Atomic size_t latest[IDLE_KINDS]; // about the idle memory at the last call
} policy;

static struct {
    struct lock lock;
    size_t lowest[IDLE_KINDS][WINDOW_EPOCHS]; // of past epochs
} decay;

static void note_released(size_t bytes) {
    if (!relaxed_add(&policy.lately_released, bytes)) {
        relaxed_store(&policy.charged_seen, relaxed_load(&footprint.charged));
    }
}

static void learn_from_refaults(void) {
    size_t lately = relaxed_load(&policy.lately_released);
    size_t charged = relaxed_load(&footprint.charged);
    size_t wanted_back = min_size(lately, sub_or_zero(charged, relaxed_load(&policy.charged_seen)));
    if (wanted_back) {
        relaxed_store(&policy.charged_seen, charged);
        relaxed_store(&policy.lately_released, lately - wanted_back);
        owner_add(&policy.learned, LEARNING_FACTOR * wanted_back);
        owner_add(&policy.proven, wanted_back);
    }
}

// A fall to almost nothing, and far deeper than any that was undone, is likely the end of the work.
static size_t earned(void) {
    size_t fall = footprint_idle() + relaxed_load(&policy.lately_released);
    bool is_over = footprint_used() < fall / EMPTIED_DIVISOR &&
                   fall > relaxed_load(&policy.proven) / 2 * 3 + FINAL_FALL_MIN;
    return is_over ? 0 : relaxed_load(&policy.learned);
}

static bool pools_may_defer(void) {
    return relaxed_load(&policy.scatter) && option_get(OPTION_RELEASE) == RELEASE_AUTO;
}

// All of the pools' idle memory or none, so that it goes in few rounds, in which neighbouring pages
// share a system call.
static size_t deferred_bytes(void) {
    size_t idle = footprint_idle_in(IDLE_IN_POOLS);
    return pools_may_defer() && idle <= SCATTERED_FACTOR * footprint_used() ? idle : 0;
}

static size_t allowance(void) {
    size_t kept = option_get(OPTION_KEEP);
    switch (option_get(OPTION_RELEASE)) {
    case RELEASE_NEVER:
        return SIZE_MAX;
    case RELEASE_EAGER:
        return kept;
    default:
        break;
    }
    // A program that is shedding a heap may be about to stop calling.
    size_t lesson = earned();
    bool is_shedding = relaxed_load(&policy.lately_released) > lesson + SHEDDING_MIN;
    return kept + (is_shedding ? 0 : ALLOWANCE_BASE) + footprint_used() / ALLOWANCE_DIVISOR +
           lesson;
}

void release_note_scattered(bool scattered) {
    size_t votes = relaxed_load(&policy.scatter);
    if (scattered ? votes < SCATTER_MAX : votes > 0) {
        relaxed_store(&policy.scatter, scattered ? votes + 1 : votes - 1);
    }
}

// Whole spans first: they take fewer system calls.
static void release_idle(size_t bytes, bool pools_by_instalments) {
    depots_drop_empty_pools(1);
    footprint_settle_idle();
    size_t released = span_release(bytes);
    size_t rest = sub_or_zero(bytes, released);
    if (rest && pools_by_instalments) {
        // The pools cannot make up for more than they have: the kernel has refused that.
        rest = min_size(rest, footprint_idle_in(IDLE_IN_POOLS));
        instalments_owe(IDLE_IN_POOLS, rest);
        bytes -= rest;
    } else if (rest) {
        released += depots_release(rest);
    }
    footprint_settle_idle();
    note_released(released);
    // What the kernel refuses must not be tried again on every call.
    if (released < bytes / 2) {
        owner_add(&policy.learned, 2 * (bytes - released));
        owner_add(&policy.proven, 2 * (bytes - released));
    }
}

static size_t undeferred_idle(void) {
    return sub_or_zero(footprint_idle(), deferred_bytes());
}

bool release_step(size_t bytes) {
    learn_from_refaults();
    size_t excess = sub_or_zero(undeferred_idle(), allowance());
    if (excess) {
        release_idle(min_size(excess, bytes), false);
    }
    return undeferred_idle() > allowance();
}

bool release_is_under_way(void) {
    return relaxed_load(&policy.lately_released) > earned();
}

static size_t forget(size_t bytes, size_t epochs) {
    for (size_t epoch = 0; epoch < min_size(epochs, 4 * FORGET_DIVISOR); epoch++) {
        bytes -= bytes / FORGET_DIVISOR;
    }
    return bytes < UNIT_SIZE ? 0 : bytes;
}

// Closes the epochs before `now`, and returns the bytes that were idle all through the window.
static size_t window_advance(enum idle_kind kind, uint64_t before, uint64_t now) {
    size_t *past = decay.lowest[kind];
    size_t idle = footprint_idle_in(kind);
    past[before % WINDOW_EPOCHS] = min_size(idle, relaxed_load(&policy.lowest[kind]));
    // No slow path ran in the epochs between, so nothing changed.
    for (uint64_t epoch = max_size(before + 1, sub_or_zero(now, WINDOW_EPOCHS)); epoch < now;
         epoch++) {
        past[epoch % WINDOW_EPOCHS] = min_size(idle, relaxed_load(&policy.latest[kind]));
    }
    relaxed_store(&policy.lowest[kind], idle);
    size_t stale = idle;
    for (size_t index = 0; index < WINDOW_EPOCHS; index++) {
        stale = min_size(stale, past[index]);
    }
    // Idle memory that is being used up will be gone soon enough.
    size_t used_up = sub_or_zero(past[now % WINDOW_EPOCHS], idle);
    return sub_or_zero(stale, WINDOWS_AHEAD * used_up);
}

static void decay_run(uint64_t before, uint64_t now) {
    footprint_settle_idle();
    size_t learned = relaxed_load(&policy.learned);
    learned = max_size(forget(learned, now - before), min_size(learned, footprint_idle()));
    relaxed_store(&policy.lately_released,
                  forget(relaxed_load(&policy.lately_released), now - before));
    recyclers_drain(false);
    depots_age();
    size_t floor = (option_get(OPTION_KEEP) + footprint_used() / DECAY_FLOOR_DIVISOR) / IDLE_KINDS;
    for (enum idle_kind kind = 0; kind < IDLE_KINDS; kind++) {
        size_t stale = sub_or_zero(window_advance(kind, before, now), floor);
        if (stale && option_get(OPTION_RELEASE) != RELEASE_NEVER) {
            instalments_owe(kind, stale);
            learned = sub_or_zero(learned, LEARNING_FACTOR * stale);
            for (size_t index = 0; index < WINDOW_EPOCHS; index++) {
                decay.lowest[kind][index] = sub_or_zero(decay.lowest[kind][index], stale);
            }
        }
    }
    relaxed_store(&policy.learned, learned);
    relaxed_store(&policy.proven, min_size(relaxed_load(&policy.proven), learned));
}

static void decay_try(uint64_t now) {
    // Looks first: every thread comes here for as long as the last epoch's decay is still running.
    if (relaxed_load(&decay.lock.state) != LOCK_FREE || !lock_try(&decay.lock)) {
        return;
    }
    uint64_t before = relaxed_load(&policy.epoch);
    if (now > before) {
        relaxed_store(&policy.epoch, now);
        decay_run(before, now);
    }
    lock_release(&decay.lock);
    if (now / WINDOW_EPOCHS > before / WINDOW_EPOCHS) {
        caches_drop_spares();
        depots_drop_empty_pools(1);
        record_release();
    }
}

// Stores only when the figure has moved by a share, since every thread reads this cache line.
static void watch_idle(void) {
    for (enum idle_kind kind = 0; kind < IDLE_KINDS; kind++) {
        size_t idle = footprint_idle_in(kind);
        size_t latest = relaxed_load(&policy.latest[kind]);
        if (idle < relaxed_load(&policy.lowest[kind])) {
            relaxed_store(&policy.lowest[kind], idle);
        }
        if (idle > latest + latest / 8 || idle < latest - latest / 8) {
            relaxed_store(&policy.latest[kind], idle);
        }
    }
}

struct release_news release_tend(void) {
    struct release_news news = {0};
    if (relaxed_load(&footprint.peak) < TENDED_HEAP_MIN) {
        return news;
    }
    learn_from_refaults();
    news.time = os_milliseconds();
    if (unlikely(news.time / EPOCH_MS > relaxed_load(&policy.epoch))) {
        decay_try(news.time / EPOCH_MS);
    }
    size_t allowed = allowance();
    size_t idle = undeferred_idle();
    if (unlikely(idle > allowed)) {
        // What was deferred is too much for one call.
        release_idle(idle - allowed / 4 * 3, pools_may_defer());
        news.heap_shrank = option_get(OPTION_RELEASE) == RELEASE_AUTO && release_is_under_way();
        if (news.heap_shrank) {
            recyclers_drain(true);
        }
        record_release();
    }
    size_t paid = instalments_pay(news.time);
    if (unlikely(paid) && relaxed_load(&policy.scatter)) {
        note_released(paid);
    }

    watch_idle();
    return news;
}

void release_forget(void) {
    relaxed_store(&policy.learned, 0);
    relaxed_store(&policy.proven, 0);
    relaxed_store(&policy.lately_released, 0);
}

size_t release_everything(void) {
    recyclers_drain(true);
    caches_drop_spares();
    depots_drop_empty_pools(0);
    release_forget();
    footprint_settle_idle();
    return span_release(footprint_idle_in(IDLE_IN_SPANS)) + depots_release(SIZE_MAX) +
           record_release();
}

void release_visit_locks(lock_visitor *visit) {
    visit(&decay.lock);
}
