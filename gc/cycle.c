#include "gc/cycle.h"

#include "gc/cluster.h"
#include "gc/deferral.h"
#include "gc/destroy.h"
#include "gc/mark.h"
#include "gc/pacing.h"
#include "gc/roots.h"
#include "gc/sweep.h"
#include "gc/verify.h"
#include "objects/barrier.h"
#include "objects/place.h"
#include "objects/pocket.h"
#include "objects/reserve.h"

struct cycle cycle = {.phase = BND_PHASE_IDLE};

bool cycle_visit_chunks(struct budget *budget, void (*visit)(struct chunk *chunk)) {
    struct chunk *chunk;
    while ((chunk = chunk_next(SET_CONDEMNED, &cycle.progress.chunk))) {
        cycle.progress.chunk++;
        visit(chunk);
        if (budget_tick(budget)) {
            return false;
        }
    }
    return true;
}

static void chunk_clear(struct chunk *chunk) {
    chunk_prepare(chunk);
    if (chunk->used_in == (uint8_t)(heap.cycle - 1)) {
        pockets_learn(chunk);
    }
}

static bool clear_step(struct budget *budget) {
    while (log_free_discarded()) {
        if (budget_tick(budget)) {
            return false;
        }
    }
    return cycle_visit_chunks(budget, chunk_clear);
}

static bool unlink_step(struct budget *budget) {
    return destroy_unlink_step(budget) && (!cycle.full || clusters_sweep_step(budget));
}

// Each returns true once its phase is done.
static bool (*const phase_steps[])(struct budget *budget) = {
    [BND_PHASE_CLEAR] = clear_step,         [BND_PHASE_ROOTS] = roots_step,
    [BND_PHASE_MARK] = mark_step,           [BND_PHASE_UNLINK] = unlink_step,
    [BND_PHASE_BEGIN] = destroy_begin_step, [BND_PHASE_FINISH] = destroy_finish_step,
    [BND_PHASE_SWEEP] = sweep_step,         [BND_PHASE_RELEASE] = sweep_release_step,
};

void cycle_begin(bool full) {
    mutator_flush(&mutator);
    verify_update();
    heap.cycle++;
    cycle.full = full;
    cycle.sparse_chunks = 0;
    cycle.backlog = 0;
    reserve_review();
    cycle.freed_before = cycle.stats.bytes_freed;
    if (full) {
        cycle.full_count++;
        log_discard(); // it is about marks that are being cleared
        clusters_forget_new();
    }
    chunks_condemn(full);
    deferral_cycle_begin(full);
    heap_stage_set(STAGE_MARKING, false);
    pacing_cycle_begin();
    store_relaxed(&cycle.phase, BND_PHASE_CLEAR);
}

static void phase_end(void) {
    if (cycle.phase == BND_PHASE_MARK) {
        if (heap.verify) {
            verify_marks();
        }
        heap_stage_set(STAGE_DESTROYING, false);
    } else if (cycle.phase == BND_PHASE_SWEEP) {
        heap_stage_set(STAGE_IDLE, false);
        if (cycle.full) {
            places_trim();
        }
    } else if (cycle.phase == BND_PHASE_RELEASE) {
        *(cycle.full ? &cycle.stats.full_cycles : &cycle.stats.young_cycles) += 1;
        mutator_flush(&mutator);
        pacing_cycle_end();
    }
    cycle.progress = (struct progress){0};
    store_relaxed(&cycle.phase, cycle.phase + 1);
}

bool cycle_advance(struct budget *budget) {
    cycle.budget = budget;
    uint64_t now = clock_now();
    bool going = true;
    while (going && cycle.phase != BND_PHASE_IDLE) {
        bnd_phase phase = cycle.phase;
        uint64_t started = now;
        going = phase_steps[phase](budget);
        now = clock_now();
        cycle.stats.phase_nanoseconds[phase] += now - started;
        if (going) {
            phase_end();
        }
        going = going && (!budget->deadline || now < budget->deadline);
    }
    cycle.budget = NULL;
    return cycle.phase == BND_PHASE_IDLE;
}

void cycle_finish(void) {
    cycle_advance(&(struct budget){0});
}

void cycle_run_full(void) {
    reserve_empty();
    cycle_finish();
    cycle_begin(true);
    cycle_finish();
    reserve_empty();
}
