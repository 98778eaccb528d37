#include "gc/sweep.h"

#include "gc/cycle.h"
#include "gc/quarantine.h"
#include "objects/bin.h"
#include "objects/type.h"

enum {
    PAGE = 4 * KIB,          // as bnd_private_unit_discard counts them
    SPARSE_DIVISOR = 4,      // a chunk is sparse when no more than this share of it is in use
    KEPT_SPARSE_CHUNKS = 16, // that many keep their pages, for the objects to come
    RELEASE_SLICE = 256 * KIB,
};

static void slots_free(struct chunk *chunk, size_t word, uint64_t dead) {
    size_t count = bits_count(dead);
    cycle.stats.objects_freed += count;
    cycle.stats.bytes_freed += count * chunk->slot_size;
    mutator.unreported -= (ptrdiff_t)(count * chunk->slot_size);
    for (uint64_t bits = dead; unlikely(chunk->sampled) && bits; bits &= bits - 1) {
        bnd_private_unsample(chunk_object(chunk, word, bits_lowest(bits)));
    }
    if (unlikely(heap.verify || (chunk->bin && chunk->bin->fenced))) {
        quarantine_add(chunk, word, dead);
    } else {
        chunk_bitmap(chunk, BITMAP_FREE)[word] |= dead;
    }
}

// A bit for each page that no object overlaps.
static uint16_t chunk_free_pages(struct chunk *chunk) {
    uint32_t used = 0;
    for (size_t word = 0; word < chunk->word_count; word++) {
        uint64_t bits = chunk_slots(chunk, word) & ~chunk_bitmap(chunk, BITMAP_FREE)[word];
        for (; bits; bits &= bits - 1) {
            size_t start = (word * WORD_BITS + bits_lowest(bits)) * chunk->slot_size;
            used |= (2U << (start + chunk->slot_size - 1) / PAGE) - (1U << start / PAGE);
        }
    }
    return (uint16_t)~used;
}

// A program that has needed such pages again gets them back only once it leaves a chunk alone.
static void chunk_trim(struct chunk *chunk, size_t free_count, bool freed_any) {
    bool sparse = chunk->slot_count - free_count <= chunk->slot_count / SPARSE_DIVISOR;
    if (sparse && (freed_any || !chunk->discarded) && ++cycle.sparse_chunks > KEPT_SPARSE_CHUNKS &&
        !(chunk->used_lately && heap.wanted_discarded)) {
        uint16_t pages = chunk_free_pages(chunk);
        if (pages) {
            bnd_private_unit_discard(chunk->base, pages);
            chunk->discarded = true;
            cycle.budget->stride = 0; // that was slow
        }
    }
    chunk->used_lately = false;
}

// Returns how many slots are free, or 0 if the chunk has been destroyed.
static size_t chunk_settle(struct chunk *chunk) {
    size_t free_count = chunk_free_count(chunk);
    if (free_count == chunk->slot_count) {
        bin_withdraw(chunk);
        chunk_destroy(chunk);
        return 0;
    }
    bin_offer(chunk, free_count);
    return free_count;
}

static void chunk_sweep(struct chunk *chunk) {
    uint64_t any_dead = 0;
    for (size_t word = 0; word < chunk->word_count; word++) {
        uint64_t dead = chunk_unreached(chunk, word) & ~chunk_bitmap(chunk, BITMAP_FINISH)[word];
        chunk_bitmap(chunk, BITMAP_CONDEMNED)[word] = 0;
        if (dead) {
            slots_free(chunk, word, dead);
            any_dead |= dead;
        }
    }
    chunk_leave(chunk, SET_CONDEMNED);
    chunk_scanned_free(chunk);
    size_t free_count = chunk_settle(chunk);
    if (free_count && cycle.full) {
        chunk_trim(chunk, free_count, any_dead);
    }
}

bool sweep_step(struct budget *budget) {
    cursors_release(&mutator); // hooks may have allocated
    return cycle_visit_chunks(budget, chunk_sweep);
}

bool sweep_release_step(struct budget *budget) {
    while (type_free_retired()) {
        if (budget_tick(budget)) {
            return false;
        }
    }
    if (!budget->deadline) {
        bnd_private_release_step(SIZE_MAX);
        return true;
    }
    // The program may free as fast as this releases, so a cycle stops at what it has freed.
    size_t *released = &cycle.progress.slot;
    while (*released < cycle.stats.bytes_freed - cycle.freed_before &&
           bnd_private_release_step(RELEASE_SLICE)) {
        *released += RELEASE_SLICE;
        if (budget_is_spent(budget)) {
            return false;
        }
    }
    return true;
}

void sweep_slot(struct spot spot) {
    cursors_release(&mutator);
    *spot_word(spot, BITMAP_CONDEMNED) &= ~bit_at(spot.bit);
    slots_free(spot.chunk, spot.word, bit_at(spot.bit));
}

void sweep_settle(struct chunk *chunk) {
    cursors_release(&mutator);
    if (!chunk_is_in(chunk, SET_CONDEMNED) && !chunk_is_in(chunk, SET_WAITING)) {
        chunk_settle(chunk);
    }
}
