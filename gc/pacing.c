#include "gc/pacing.h"

#include "gc/cycle.h"
#include "gc/destroy.h"
#include "objects/mutator.h"

enum {
    PERCENT = 100,
    URGENCY_PER_HEADROOM = 4, // how steeply the price of allocation rises with debt
    // In percent of one growth. A full cycle starts at one growth, and must end within the
    // headroom, which by default is as much again as the live bytes.
    HEADROOM = 333,
    HURRY = 240, // a cycle that is heading past this takes on helpers in short steps too
    AIM = 200,   // where one should end
    LEAST_HEADROOM = 8 * MIB, // a small heap is not worth a long step
    // A bigger heap can afford a bigger nursery, which lets more objects die young.
    NURSERY_DIVISOR = 16,
    LARGEST_NURSERY = 4 * MIB,
    BYTES_PER_RESCANNED_SLOT = 64, // keeps the cost of many roots small beside that of creation
    STEP_DUE_BYTES = 128 * KIB,    // allocation between the steps of one cycle, for polling
    // Steps that find no cycle under way. At 60 frames a second: a second after a kill, and a
    // minute otherwise.
    STEPS_AFTER_KILL = 60,
    STEPS_BETWEEN_FULL_CYCLES = 3600,
};

#define LEAST_NANOSECONDS_PER_BYTE 0.25

// Changed with the world stopped, or inside a guard under LOCK_CHUNKS.
static struct {
    bnd_pacing options;
    size_t live;              // bytes that survived the last full cycle
    size_t survivors;         // bytes that survived the last cycle
    size_t after_pause;       // the heap's bytes when the program last went on
    size_t made_in_cycle;     // bytes allocated since this cycle began
    size_t made_in_full;      // the same for the whole of the last full one
    uint64_t work_at_begin;   // the collector's total time when this cycle began
    uint64_t marked_at_begin; // the same for the bytes that it has marked
    uint64_t full_cost;       // nanoseconds that the last full cycle took
    unsigned requested;       // a bit for each bnd_cycle_kind; any thread sets these
    unsigned steps;           // since the last full cycle; any thread counts them
} pacer = {.options = {.growth_percent = 30, .young_bytes = MIB}};

static size_t nursery_bytes(void) {
    size_t scaled = size_min(pacer.live / NURSERY_DIVISOR, LARGEST_NURSERY);
    size_t for_roots = size_min(cycle.rescanned_slots * BYTES_PER_RESCANNED_SLOT, pacer.live / 2);
    return size_max(pacer.options.young_bytes, size_max(scaled, for_roots));
}

static size_t growth_bytes(void) {
    return size_max(pacer.live / PERCENT * pacer.options.growth_percent, pacer.options.young_bytes);
}

static size_t headroom_bytes(void) {
    return size_max(growth_bytes() / PERCENT * HEADROOM, LEAST_HEADROOM) + nursery_bytes();
}

size_t pacing_ceiling(void) {
    lock_take(LOCK_CHUNKS);
    size_t ceiling = pacer.live + headroom_bytes();
    lock_drop(LOCK_CHUNKS);
    return ceiling;
}

size_t pacing_allocated(void) {
    size_t bytes = heap_bytes();
    return bytes - size_min(bytes, pacer.after_pause);
}

// A full cycle is, while it has used a greater share of its room than it has scanned of the heap.
bool pacing_is_hurried(void) {
    size_t limit = pacer.live + growth_bytes() / PERCENT * HURRY;
    size_t bytes = heap_bytes();
    if (!cycle.full || bytes >= limit) {
        return bytes >= (cycle.full ? limit : pacer.live + growth_bytes());
    }
    double made = (double)pacer.made_in_cycle;
    double scanned = (double)(cycle.stats.bytes_marked - pacer.marked_at_begin) -
                     (double)(cycle.backlog > 0 ? cycle.backlog : 0);
    return made * ((double)pacer.live + made) > scanned * (made + (double)(limit - bytes));
}

// A full cycle starts early if the program allocated so much during the last that it needs the
// room.
static size_t full_trigger(void) {
    size_t aim = growth_bytes() / PERCENT * AIM;
    size_t room = aim - size_min(aim, pacer.made_in_full);
    return pacer.live + size_max(size_min(growth_bytes(), room), pacer.options.young_bytes);
}

bnd_cycle_kind pacing_cycle_due(void) {
    unsigned requested = __atomic_load_n(&pacer.requested, __ATOMIC_SEQ_CST);
    if (requested & BND_CYCLE_FULL || pacer.survivors >= full_trigger()) {
        return BND_CYCLE_FULL;
    }
    return requested || heap_bytes() >= pacer.survivors + nursery_bytes() ? BND_CYCLE_YOUNG : 0;
}

static void due_update(void) {
    bool idle = cycle.phase == BND_PHASE_IDLE;
    size_t due_at = idle ? pacer.survivors + nursery_bytes() : heap_bytes() + STEP_DUE_BYTES;
    store_relaxed(&heap.due_at, (ptrdiff_t)due_at);
    // Cleared first, so that a request from another thread is not lost.
    __atomic_store_n(&bnd_private_signals.step_due, false, __ATOMIC_SEQ_CST);
    if (idle && pacing_cycle_due()) {
        store_relaxed(&bnd_private_signals.step_due, true);
    }
}

// In debt, each allocated byte buys the work that would finish a full cycle within one more
// headroom. The price rises with the debt, so memory stays bounded even if that estimate is wrong.
uint64_t pacing_pause_begin(void) {
    size_t bytes = heap_bytes();
    size_t allocated = pacing_allocated();
    pacer.made_in_cycle += allocated;
    size_t debt = bytes - size_min(bytes, pacer.live + headroom_bytes());
    cycle.stats.peak_debt = size_max(cycle.stats.peak_debt, debt);
    if (!debt || pacer.options.strict) {
        return 0;
    }
    double headroom = (double)headroom_bytes();
    double price = (double)pacer.full_cost / headroom + LEAST_NANOSECONDS_PER_BYTE;
    double urgency = 1 + URGENCY_PER_HEADROOM * (double)debt / headroom;
    double extra = (double)allocated * price * urgency * urgency;
    const double longest = 3600.0 * SECOND;
    return (uint64_t)(extra < longest ? extra : longest);
}

void pacing_pause_end(void) {
    mutator_flush(&mutator);
    pacer.after_pause = heap_bytes();
    due_update();
}

static uint64_t work_total(void) {
    uint64_t total = 0;
    for (bnd_phase phase = 0; phase < BND_PHASE_IDLE; phase++) {
        total += cycle.stats.phase_nanoseconds[phase];
    }
    return total;
}

void pacing_cycle_begin(void) {
    pacer.made_in_cycle = 0;
    pacer.work_at_begin = work_total();
    pacer.marked_at_begin = cycle.stats.bytes_marked;
    fetch_and(&pacer.requested, cycle.full ? 0 : BND_CYCLE_FULL);
}

void pacing_cycle_end(void) {
    size_t bytes = heap_bytes();
    pacer.survivors = bytes - size_min(bytes, pacer.made_in_cycle);
    if (cycle.full) {
        // New objects may have taken the place of those that died during the cycle.
        size_t live = size_max(pacer.survivors, size_min(pacer.live, bytes));
        pacer.live = live - size_min(live, destroy_waiting_bytes());
        pacer.made_in_full = pacer.made_in_cycle;
        pacer.full_cost = work_total() - pacer.work_at_begin;
        store_relaxed(&pacer.steps, 0);
    }
}

void pacing_reset(void) {
    pacer.live = pacer.survivors = pacer.after_pause = pacer.made_in_full = pacer.full_cost = 0;
    store_relaxed(&pacer.requested, 0);
    due_update();
}

void pacing_step_count(void) {
    if (load_relaxed(&cycle.phase) != BND_PHASE_IDLE) {
        return;
    }
    unsigned steps = add_fetch(&pacer.steps, 1);
    if (steps >= (load_relaxed(&heap.killed) ? STEPS_AFTER_KILL : STEPS_BETWEEN_FULL_CYCLES)) {
        bnd_cycle_request(BND_CYCLE_FULL);
    }
}

void bnd_cycle_request(bnd_cycle_kind kind) {
    fetch_or(&pacer.requested, kind == BND_CYCLE_YOUNG ? BND_CYCLE_YOUNG : BND_CYCLE_FULL);
    __atomic_store_n(&bnd_private_signals.step_due, true, __ATOMIC_SEQ_CST);
}

bnd_pacing bnd_pacing_get(void) {
    lock_take(LOCK_CHUNKS);
    bnd_pacing options = pacer.options;
    lock_drop(LOCK_CHUNKS);
    return options;
}

bool bnd_pacing_set(bnd_pacing pacing) {
    const uint32_t most_growth = 100 * PERCENT;
    const size_t most_young = (size_t)1 << 46;
    if (!pacing.growth_percent || !pacing.young_bytes) {
        return fail_with(EINVAL);
    }
    pacing.growth_percent = (uint32_t)size_min(pacing.growth_percent, most_growth);
    pacing.young_bytes = size_min(pacing.young_bytes, most_young);
    BND_GUARD();
    lock_take(LOCK_CHUNKS);
    pacer.options = pacing;
    due_update();
    lock_drop(LOCK_CHUNKS);
    return true;
}
