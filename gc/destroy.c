#include "gc/destroy.h"

#include "gc/cycle.h"
#include "gc/sweep.h"
#include "gc/table.h"
#include "objects/object.h"

static struct {
    size_t count;             // of objects that are not ready to finish
    size_t bytes;             // theirs, with their buffers
    struct progress progress; // of the round of asking them again
} waiting;

// Visits the dead objects with BITMAP_FINISH, in the chunks that have this duty. `visit` returns
// false if it ran out of time, and must be called again.
static ALWAYS_INLINE bool dead_visit(struct budget *budget, enum duty duty,
                                     bool (*visit)(bnd_object *object, struct spot spot)) {
    struct progress *at = &cycle.progress;
    for (struct chunk *chunk; (chunk = chunk_next(SET_CONDEMNED, &at->chunk));) {
        for (size_t word = at->slot / WORD_BITS; chunk->duties & duty && word < chunk->word_count;
             at->slot = ++word * WORD_BITS) {
            uint64_t bits = chunk_unreached(chunk, word) & chunk_bitmap(chunk, BITMAP_FINISH)[word];
            for (bits &= ~(bit_at(at->slot) - 1); bits; bits &= bits - 1) {
                struct spot spot = {chunk, word, bits_lowest(bits)};
                bool done = visit(chunk_object(chunk, word, spot.bit), spot);
                if (!done || budget_tick(budget)) {
                    at->slot = word * WORD_BITS + spot.bit + done;
                    return false;
                }
            }
        }
        *at = (struct progress){.chunk = at->chunk + 1};
        if (budget_tick(budget)) {
            return false;
        }
    }
    return true;
}

// No other thread runs, so this needs no atomic operation. Returns the flags as they were.
static inline uint16_t dead_flags_add(bnd_object *object, uint16_t flags) {
    uint16_t before = object_flags(object);
    store_relaxed(&object->bnd_header.flags, before | flags);
    return before;
}

// The destruction hooks of one class in the object's lineage, or NULL if they must not run. An
// object that never went into service has only its constructors to undo.
static inline const struct hooks *hooks_at(const struct type *type, size_t link, uint16_t flags) {
    const struct hooks *hooks = type->chain[link];
    if (likely(!(flags & (FLAG_UNFINISHED | BND_DEFAULT_OBJECT)))) {
        return hooks;
    }
    return hooks->construct && !(flags & FLAG_UNCONSTRUCTED) ? hooks : NULL;
}

static ALWAYS_INLINE bool object_begin(bnd_object *object, struct spot spot) {
    (void)spot;
    const struct type *type = type_of(object);
    uint16_t flags = dead_flags_add(object, BND_BEGIN_DESTROYED);
    if (flags & BND_BEGIN_DESTROYED || !(type->hooks & HOOK_BEGIN)) {
        return true;
    }
    for (size_t link = type->chain_length; link--;) {
        const struct hooks *hooks = hooks_at(type, link, flags);
        if (hooks && hooks->begin_destroy) {
            hooks->begin_destroy(object);
        }
    }
    return true;
}

static inline bool object_is_ready(bnd_object *object, const struct type *type) {
    for (size_t link = type->chain_length; type->hooks & HOOK_READY && link--;) {
        const struct hooks *hooks = hooks_at(type, link, object_flags(object));
        if (hooks && hooks->ready_to_finish && !hooks->ready_to_finish(object)) {
            return false;
        }
    }
    return true;
}

static ALWAYS_INLINE void object_finish(bnd_object *object, const struct type *type,
                                        struct spot spot) {
    uint16_t flags = dead_flags_add(object, BND_FINISH_DESTROYED);
    for (size_t link = type->chain_length; type->hooks & HOOK_FINISH && link--;) {
        const struct hooks *hooks = hooks_at(type, link, flags);
        if (hooks && hooks->finish_destroy) {
            hooks->finish_destroy(object);
        }
    }
    if (type->layout.has_buffers) {
        layout_release(&type->layout, object);
    }
    if (unlikely(spot.chunk->annexes || flags & (BND_GARBAGE | BND_DEFAULT_OBJECT))) {
        object_release(object, spot);
    }
    *spot_word(spot, BITMAP_FINISH) &= ~bit_at(spot.bit);
}

// A waiting object keeps its class and that class's ancestors from being freed.
static void waiting_count_add(const bnd_object *object, ptrdiff_t change) {
    const struct type *type = type_of(object);
    size_t bytes = object_total_bytes(object);
    waiting.bytes =
        change > 0 ? waiting.bytes + bytes : waiting.bytes - size_min(bytes, waiting.bytes);
    for (size_t depth = 0; depth <= type->depth; depth++) {
        type->lineage[depth]->waiting += (size_t)change;
    }
    store_relaxed(&waiting.count, waiting.count + (size_t)change);
}

static void slot_clear(bnd_tracer *tracer, bnd_object **slot) {
    (void)tracer;
    *slot = NULL;
}

// It no longer keeps anything alive, so its references would come to dangle.
static NEVER_INLINE void object_wait(bnd_object *object, struct spot spot) {
    object_visit(object, &(bnd_tracer){slot_clear});
    object_watch_set(object, WATCH_WAITING);
    chunk_join(spot.chunk, SET_WAITING);
    waiting_count_add(object, 1);
}

static ALWAYS_INLINE bool object_finish_or_wait(bnd_object *object, struct spot spot) {
    const struct type *type = type_of(object);
    if (unlikely(object_watch(object) == WATCH_WAITING)) {
        return true;
    }
    dead_flags_add(object, BND_BEGIN_DESTROYED);
    if (object_is_ready(object, type)) {
        object_finish(object, type, spot);
    } else {
        object_wait(object, spot);
    }
    return true;
}

bool destroy_unlink_step(struct budget *budget) {
    return dead_visit(budget, DUTY_UNLINK, table_unlink);
}

bool destroy_begin_step(struct budget *budget) {
    return dead_visit(budget, DUTY_BEGIN, object_begin);
}

bool destroy_finish_step(struct budget *budget) {
    return dead_visit(budget, DUTY_FINISH, object_finish_or_wait);
}

// The chunk's first waiting object from `*slot` on, or NULL. Such objects are never marked.
static bnd_object *chunk_next_waiting(struct chunk *chunk, size_t *slot) {
    for (size_t word = *slot / WORD_BITS; word < chunk->word_count; *slot = ++word * WORD_BITS) {
        uint64_t bits = chunk_objects(chunk, word) & chunk_bitmap(chunk, BITMAP_FINISH)[word] &
                        ~chunk_bitmap(chunk, BITMAP_MARKED)[word] & ~(bit_at(*slot) - 1);
        for (; bits; bits &= bits - 1) {
            bnd_object *object = chunk_object(chunk, word, bits_lowest(bits));
            if (object_watch(object) == WATCH_WAITING) {
                *slot = word * WORD_BITS + bits_lowest(bits) + 1;
                return object;
            }
        }
    }
    return NULL;
}

// Returns false if the budget ran out first.
static bool chunk_poll(struct chunk *chunk, struct budget *budget, bool force) {
    bool spent = false;
    for (bnd_object *object; !spent && (object = chunk_next_waiting(chunk, &waiting.progress.slot));
         spent = budget_tick(budget)) {
        const struct type *type = type_of(object);
        if (object_is_ready(object, type) || force) {
            waiting_count_add(object, -1);
            object_finish(object, type, spot_of(object));
            sweep_slot(spot_of(object));
        }
    }
    if (!spent && !chunk_next_waiting(chunk, &(size_t){0})) {
        chunk_leave(chunk, SET_WAITING);
        sweep_settle(chunk);
    }
    return !spent;
}

void destroy_poll_waiting(struct budget *budget, bool force) {
    struct progress *at = &waiting.progress;
    struct chunk *chunk = chunk_next(SET_WAITING, &(size_t){0});
    if (!chunk) {
        return;
    }
    if (!budget->deadline) {
        *at = (struct progress){0};
    }
    cycle.budget = budget;
    heap_stage_set(heap.stage, true);
    while ((chunk = chunk_next(SET_WAITING, &at->chunk)) && chunk_poll(chunk, budget, force)) {
        *at = (struct progress){.chunk = at->chunk + 1};
    }
    if (!chunk) {
        *at = (struct progress){0};
    }
    heap_stage_set(heap.stage, false);
    cycle.budget = NULL;
}

size_t destroy_waiting_bytes(void) {
    return waiting.count ? waiting.bytes : 0;
}

size_t destroy_waiting_count(void) {
    return load_relaxed(&waiting.count);
}
