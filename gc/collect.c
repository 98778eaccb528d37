// The calls that run the collector.
#include "gc/cluster.h"
#include "gc/cycle.h"
#include "gc/destroy.h"
#include "gc/pacing.h"
#include "gc/parallel.h"
#include "objects/barrier.h"
#include "objects/reserve.h"

enum {
    // A thread that polls its safepoint gives way within this time, which saves it a parked frame.
    LONGEST_COURTESY = 20 * MICROSECOND,
    COURTESY_DIVISOR = 8, // of the budget
    WAITING_DIVISOR = 2,  // the share of the budget for objects that were not ready to finish
    LEAST_PATIENCE = 20 * MILLISECOND,
    MOST_PATIENCE = SECOND,
};

static void pause_record(uint64_t nanoseconds) {
    uint64_t microseconds = nanoseconds / MICROSECOND;
    size_t bucket = microseconds ? bits_highest(microseconds) + 1 : 0;
    cycle.stats.pauses[size_min(bucket, BND_PAUSE_BUCKETS - 1)]++;
    cycle.stats.longest_pause_nanoseconds =
        size_max(cycle.stats.longest_pause_nanoseconds, nanoseconds);
}

void bnd_collect(void) {
    uint64_t started = clock_now();
    world_stop("bnd_collect", 0, 0);
    pacing_pause_begin();
    destroy_poll_waiting(&(struct budget){0}, false);
    cycle_run_full();
    pacing_pause_end();
    pause_record(clock_now() - started);
    world_resume();
}

// How long the other threads wait for a blocked step to come back: two of this program's frames.
static uint64_t patience_measure(uint64_t now) {
    static uint64_t last_step;
    uint64_t interval = now - __atomic_exchange_n(&last_step, now, __ATOMIC_RELAXED);
    return size_max(2 * size_min(interval, MOST_PATIENCE / 2), LEAST_PATIENCE);
}

// What creation and the barrier have cost the program since the last step comes out of this one's
// budget.
static uint64_t program_share(uint64_t allowed) {
    enum {
        NANOSECONDS_PER_ENTRY = 10,
        // Only marking empties the log, so at other times it takes fresh pages.
        NANOSECONDS_PER_KEPT_ENTRY = 20,
        NANOSECONDS_PER_SEEK = 100, // which is why the gaps in nearly full chunks cost most
        BYTES_PER_NANOSECOND = 10,
        LARGEST_SHARE_PERCENT = 60,
    };
    static size_t entries_before;
    size_t entries = log_total() - entries_before;
    entries_before += entries;
    size_t seeks = __atomic_exchange_n(&heap.seeks, 0, __ATOMIC_RELAXED);
    size_t per_entry =
        heap.stage == STAGE_MARKING ? NANOSECONDS_PER_ENTRY : NANOSECONDS_PER_KEPT_ENTRY;
    return size_min(entries * per_entry + seeks * NANOSECONDS_PER_SEEK +
                        pacing_allocated() / BYTES_PER_NANOSECOND,
                    allowed * LARGEST_SHARE_PERCENT / 100);
}

static bnd_step_result step_run(uint64_t started, uint64_t allowed) {
    uint64_t share = program_share(allowed);
    uint64_t extra = pacing_pause_begin();
    if (reserve_is_low()) {
        parallel_supply();
    }
    bnd_cycle_kind due = pacing_cycle_due();
    bool shares = due || cycle.phase != BND_PHASE_IDLE;
    destroy_poll_waiting(
        &(struct budget){.deadline = started + (allowed + extra) / (shares ? WAITING_DIVISOR : 1)},
        false);
    if (cycle.phase == BND_PHASE_IDLE && due) {
        cycle_begin(due == BND_CYCLE_FULL);
    }
    bnd_step_result result = BND_STEP_IDLE;
    if (cycle.phase != BND_PHASE_IDLE) {
        bool hurried = pacing_is_hurried();
        bool needs_all = extra || (hurried && parallel_is_crowded_out());
        struct budget budget = {.deadline = started + allowed + extra - (needs_all ? 0 : share),
                                .hurried = hurried,
                                .minimal = !(allowed + extra)};
        result = cycle_advance(&budget) ? BND_STEP_FINISHED : BND_STEP_WORKING;
        cycle.stats.steps++;
    }
    pacing_pause_end();
    uint64_t taken = clock_now() - started;
    if (extra && taken > allowed) {
        cycle.stats.lengthened_steps++;
        cycle.stats.lengthened_nanoseconds += taken - allowed;
    }
    pause_record(taken);
    return result;
}

bnd_step_result bnd_step(uint32_t microseconds) {
    uint64_t started = clock_now();
    uint64_t allowed = (uint64_t)microseconds * MICROSECOND;
    uint64_t patience = patience_measure(started);
    world_check_outside("bnd_step");
    pacing_step_count();
    if (!bnd_step_due() && load_relaxed(&cycle.phase) == BND_PHASE_IDLE &&
        !destroy_waiting_count() && !reserve_is_low()) {
        return BND_STEP_IDLE;
    }
    uint64_t courtesy = size_min(allowed / COURTESY_DIVISOR, LONGEST_COURTESY);
    if (!world_stop("bnd_step", started + courtesy, patience)) {
        add_fetch(&cycle.stats.blocked_steps, 1);
        store_relaxed(&bnd_private_signals.step_due, true);
        return BND_STEP_BLOCKED;
    }
    bnd_step_result result = step_run(started, allowed);
    world_resume();
    return result;
}

void bnd_gc_stats_get(bnd_gc_stats *stats) {
    BND_GUARD();
    // Only the count of blocked steps can change inside a guard.
    const size_t before = offsetof(bnd_gc_stats, blocked_steps);
    const size_t after = before + sizeof stats->blocked_steps;
    memcpy(stats, &cycle.stats, before);
    stats->blocked_steps = load_relaxed(&cycle.stats.blocked_steps);
    memcpy((char *)stats + after, (char *)&cycle.stats + after, sizeof *stats - after);

    mutator_report(&mutator);
    stats->phase = cycle.phase;
    stats->bytes = heap_bytes();
    stats->ceiling = pacing_ceiling();
    stats->debt = stats->bytes - size_min(stats->bytes, stats->ceiling);
    stats->clusters = clusters_count();
    stats->waiting_objects = destroy_waiting_count();
    stats->marker_threads = parallel_thread_count();
    struct chunk *chunk;
    FOR_EACH_CHUNK(chunk, SET_ALL) {
        for (size_t word = 0; word < chunk->word_count; word++) {
            stats->objects += bits_count(chunk_objects(chunk, word));
        }
    }
}
