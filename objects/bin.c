#include "objects/bin.h"

#include "objects/type.h"

#include <unistd.h>

enum {
    EXACT_STEP = 8,
    EXACT_SIZES = (LARGEST_EXACT_SLOT - SMALLEST_SLOT) / EXACT_STEP + 1,
    EXACT_SHIFT = 8,
    STEPS_SHIFT = 3, // past the exact sizes, eight to a doubling
    STEPS = 1 << STEPS_SHIFT,
    LARGEST_SHIFT = BND_PRIVATE_UNIT_SHIFT - 1,
    SIZES = EXACT_SIZES + (LARGEST_SHIFT - EXACT_SHIFT) * STEPS,

    // Bin 0 stays empty, so that a cursor for "no bin" always sends creation to the slow path.
    FENCED_BIN = 1,
    FIRST_SHARED_BIN = 2,
    VARIANTS = 2 * 3, // traced or not; without duties, to finish, or to begin too
    FIRST_OWN_BIN = FIRST_SHARED_BIN + VARIANTS * SIZES,
    BIN_COUNT = FIRST_OWN_BIN + 256, // later classes go on sharing

    OWN_BIN_BYTES = 4 * CHUNK_SIZE, // what a class must allocate within one cycle to earn one
    USEFUL_FRACTION = 8,            // a chunk with less free than this is not worth a visit
    MOST_FENCED = 4096,
    CACHE_LINE = 64,
};
static_assert(1 << EXACT_SHIFT == LARGEST_EXACT_SLOT, "the two ranges must meet");

static struct bin bins[BIN_COUNT];
static uint64_t no_slots;
static const bnd_private_cursor empty_cursor = {.free = &no_slots};

uint32_t bin_shared(const struct type *type, size_t size) {
    size_t rank;
    if (size <= LARGEST_EXACT_SLOT) {
        rank = (size_max(size, SMALLEST_SLOT) - SMALLEST_SLOT) / EXACT_STEP;
    } else if (size <= 1 << LARGEST_SHIFT) {
        size_t doubling = bits_highest(size - 1);
        size_t step = (size - 1) >> (doubling - STEPS_SHIFT) & (STEPS - 1);
        rank = EXACT_SIZES + (doubling - EXACT_SHIFT) * STEPS + step;
    } else {
        return 0;
    }
    size_t variant = type->traced + 2 * bits_count(type->duties);
    return (uint32_t)(FIRST_SHARED_BIN + VARIANTS * rank + variant);
}

// Steps are powers of two, so a size that is a multiple of its alignment stays one.
size_t slot_size_for(size_t size) {
    if (size <= LARGEST_EXACT_SLOT) {
        return size_max(size, SMALLEST_SLOT);
    }
    return round_up(size, (size_t)1 << (bits_highest(size - 1) - STEPS_SHIFT));
}

void bin_disown(const struct type *type) {
    for (uint32_t index = FIRST_OWN_BIN; type->charged_bytes && index < BIN_COUNT; index++) {
        if (bins[index].owner == type) {
            store_relaxed(&bins[index].owner, NULL);
        }
    }
}

// A class keeps each bin that it has owned, since its instances may still be there.
void bin_choose(struct type *type, size_t slot_size) {
    uint32_t chosen = bin_shared(type, slot_size);
    for (uint32_t index = FIRST_OWN_BIN; type->charged_bytes && index < BIN_COUNT; index++) {
        chosen = bins[index].owner == type && bins[index].slot_size == slot_size ? index : chosen;
    }
    type->slot_size = slot_size;
    store_relaxed(&type->bin, chosen);
    type_inline_update(type);
}

void bin_offer(struct chunk *chunk, size_t free_count) {
    if (chunk->listed || free_count <= chunk->slot_count / USEFUL_FRACTION) {
        return;
    }
    chunk->listed = true;
    chunk->previous = NULL;
    chunk->next = chunk->bin->with_room;
    if (chunk->next) {
        chunk->next->previous = chunk;
    }
    chunk->bin->with_room = chunk;
}

void bin_withdraw(struct chunk *chunk) {
    if (!chunk->listed) {
        return;
    }
    chunk->listed = false;
    *(chunk->previous ? &chunk->previous->next : &chunk->bin->with_room) = chunk->next;
    if (chunk->next) {
        chunk->next->previous = chunk->previous;
    }
}

static void bin_dedicate(struct type *type, const struct bin *shared) {
    lock_take(LOCK_CHUNKS);
    for (uint32_t index = FIRST_OWN_BIN; index < BIN_COUNT && type->bin < FIRST_OWN_BIN; index++) {
        struct bin *bin = &bins[index];
        bool fits = bin->slot_size == shared->slot_size && bin->traced == shared->traced &&
                    bin->duties == shared->duties;
        if (!bin->owner && (fits || !bin->slot_size)) {
            store_release(&bin->owner, type); // iteration follows it without the lock
            store_relaxed(&type->bin, index);
            type_inline_update(type);
            bin->slot_size = shared->slot_size;
            bin->traced = shared->traced;
            bin->duties = shared->duties;
        }
    }
    lock_drop(LOCK_CHUNKS);
}

// The class that happens to refill a shared cursor is charged for all the slots it finds, which is
// right on average. Threads may lose each other's counts.
static void type_charge(struct type *type, const struct bin *shared, size_t bytes) {
    size_t before = load_relaxed(&type->charged_cycle) == heap.cycle //
                        ? load_relaxed(&type->charged_bytes)
                        : 0;
    store_relaxed(&type->charged_cycle, heap.cycle);
    store_relaxed(&type->charged_bytes, before + bytes);
    if (before < OWN_BIN_BYTES && before + bytes >= OWN_BIN_BYTES) {
        bin_dedicate(type, shared);
    }
}

static struct chunk *chunk_take(struct bin *bin, size_t slot_size, const struct type *type) {
    lock_take(LOCK_CHUNKS);
    struct chunk *chunk = bin ? bin->with_room : NULL;
    if (!chunk) {
        if (bin && !bin->slot_size) {
            bin->slot_size = slot_size;
            bin->fenced = bin == &bins[FENCED_BIN];
            bin->traced = type->traced || bin->fenced;
            bin->duties = bin->fenced ? 0 : type->duties;
        }
        chunk = chunk_create(bin, slot_size, type->alignment, bin ? bin->traced : type->traced);
    } else if (!chunk->discarded || bnd_private_unit_restore(chunk->base)) {
        heap.wanted_discarded |= chunk->discarded;
        chunk->discarded = false;
        bin_withdraw(chunk);
        chunk_prepare(chunk); // or this cycle would condemn the objects about to be made
    } else {
        chunk = null_with(ENOMEM);
    }
    if (chunk) {
        chunk->used_lately = true;
        chunk->used_in = (uint8_t)heap.cycle;
        chunk_join(chunk, SET_YOUNG);
    }
    lock_drop(LOCK_CHUNKS);
    return chunk;
}

// The processor foresees only slots that follow one another.
static void gaps_prefetch(struct chunk *chunk, size_t word) {
    enum { MOST = 24 };
    uint64_t bits = word < chunk->word_count ? chunk_bitmap(chunk, BITMAP_FREE)[word] : 0;
    for (size_t count = 0; bits && ~bits && count < MOST; bits &= bits - 1, count++) {
        const char *slot = (const char *)chunk_object(chunk, word, bits_lowest(bits));
        __builtin_prefetch(slot);
        __builtin_prefetch(slot + size_min(chunk->slot_size, CACHE_LINE) - 1);
    }
}

// Moves the cursor to the chunk's first free slots from `word` on. Returns their bytes.
static size_t cursor_seek(bnd_private_cursor *cursor, struct chunk *chunk, size_t word) {
    uint64_t *free_slots = chunk_bitmap(chunk, BITMAP_FREE);
    for (; word < chunk->word_count; word++) {
        if (free_slots[word]) {
            *cursor = (bnd_private_cursor){
                &free_slots[word], (char *)chunk_object(chunk, word, 0),
                (char *)chunk_object(chunk, word, bits_lowest(free_slots[word])), chunk->slot_size};
            if (chunk->bin && chunk->bin->duties) {
                chunk_duty_add(chunk, chunk->bin->duties);
                fetch_or(&chunk_bitmap(chunk, BITMAP_FINISH)[word], free_slots[word]);
            }
            gaps_prefetch(chunk, word + 1);
            mutator.seeks++;
            size_t bytes = bits_count(free_slots[word]) * chunk->slot_size;
            mutator_account((ptrdiff_t)bytes);
            return bytes;
        }
    }
    *cursor = empty_cursor;
    return 0;
}

static bool cursors_reserve(uint32_t bin) {
    size_t old_count = mutator.cursor_count;
    if (!vector_reserve(&bnd_private_thread.cursors, &mutator.cursor_count, bin + 1,
                        sizeof empty_cursor)) {
        return false;
    }
    for (size_t index = old_count; index < mutator.cursor_count; index++) {
        bnd_private_thread.cursors[index] = empty_cursor;
    }
    mutator_inline_update(&mutator);
    return true;
}

static bnd_private_cursor *cursor_advance(struct type *type, uint32_t bin, size_t slot_size) {
    if (bin >= mutator.cursor_count && !cursors_reserve(bin)) {
        return NULL;
    }
    bnd_private_cursor *cursor = &bnd_private_thread.cursors[bin];
    if (*cursor->free) {
        return cursor;
    }
    size_t bytes = 0;
    if (cursor->base) {
        struct spot spot = spot_of(cursor->base);
        bytes = cursor_seek(cursor, spot.chunk, spot.word + 1);
    }
    if (!bytes) {
        struct chunk *chunk = chunk_take(&bins[bin], slot_size, type);
        if (!chunk) {
            return NULL;
        }
        mutator.has_chunks = true;
        bytes = cursor_seek(cursor, chunk, 0);
    }
    if (bin < FIRST_OWN_BIN && bin == load_relaxed(&type->bin) && !type->tail) {
        type_charge(type, &bins[bin], bytes);
    }
    return cursor;
}

bool cursor_step(bnd_private_cursor *cursor) {
    struct chunk *chunk = cursor->base ? chunk_of(cursor->base) : NULL;
    if (!chunk || !load_relaxed(&chunk->bin->owner) || load_relaxed(heap.sampling)) {
        return false;
    }
    const uint64_t *free_slots = chunk_bitmap(chunk, BITMAP_FREE);
    size_t word = (size_t)(cursor->free - free_slots) + 1;
    return word < chunk->word_count && free_slots[word] && cursor_seek(cursor, chunk, word);
}

bnd_private_cursor *cursor_refill(struct type *type, uint32_t bin, size_t size,
                                  bnd_private_cursor *spare) {
    mutator_attach();
    if (unlikely(mutator.sampled != __atomic_load_n(heap.sampling, __ATOMIC_RELAXED))) {
        mutator.sampled = !mutator.sampled;
        mutator_inline_update(&mutator);
    }
    if (!bin) {
        struct chunk *chunk = chunk_take(NULL, size, type);
        return chunk && cursor_seek(spare, chunk, 0) ? spare : NULL;
    }
    if (unlikely(heap.verify) && size <= (size_t)getpagesize() &&
        load_relaxed(&heap.fenced) < MOST_FENCED) {
        bnd_private_cursor *cursor = cursor_advance(type, FENCED_BIN, (size_t)getpagesize());
        add_fetch(&heap.fenced, cursor != NULL);
        return cursor;
    }
    return cursor_advance(type, bin, slot_size_for(size));
}

void cursors_release(struct mutator *thread) {
    if (!thread->has_chunks) {
        return;
    }
    thread->has_chunks = false;
    lock_take(LOCK_CHUNKS);
    for (size_t bin = 0; bin < thread->cursor_count; bin++) {
        bnd_private_cursor *cursor = &thread->shared->cursors[bin];
        if (cursor->base) {
            struct chunk *chunk = chunk_of(cursor->base);
            thread->unreported -= (ptrdiff_t)(bits_count(*cursor->free) * chunk->slot_size);
            bin_offer(chunk, chunk_free_count(chunk));
            *cursor = empty_cursor;
        }
    }
    lock_drop(LOCK_CHUNKS);
}

void cursors_free(void) {
    bnd_free(bnd_private_thread.cursors);
    bnd_private_thread.cursors = NULL;
    mutator.cursor_count = 0;
    mutator_inline_update(&mutator);
}
