#include "gc/destroy.h"

#include "gc/cycle.h"
#include "gc/sweep.h"
#include "gc/table.h"
#include "objects/object.h"

enum { PREFETCH_BYTES = 1536 };

static struct {
    size_t count;             // of objects that are not ready to finish
    size_t bytes;             // theirs, with their buffers
    struct progress progress; // of the round of asking them again
} waiting;

// What a pass carries from one object to the next, which is usually just like it.
struct pass {
    struct chunk *chunk;
    size_t word;
    uint64_t *finish_bits; // that word of BITMAP_FINISH
    uint64_t header;       // of the last usual object, before the pass changed it; or 0
    const struct type *type;
    plain_hook *hook; // the first of its hooks for this pass, or NULL
    bool has_more;
};

// Returns false if it ran out of time, and must be called again.
typedef bool dead_visitor(bnd_object *object, unsigned bit, struct pass *pass);

// Visits some dead objects of one word. Returns false if the budget ran out.
static ALWAYS_INLINE bool word_visit(struct budget *budget, struct pass *pass, size_t word,
                                     uint64_t bits, dead_visitor *visit) {
    char *base = (char *)chunk_object(pass->chunk, word, 0);
    size_t slot_size = pass->chunk->slot_size;
    pass->word = word;
    pass->finish_bits = &chunk_bitmap(pass->chunk, BITMAP_FINISH)[word];
    while (bits) {
        // The next few slots, which are all that may go by without a look at the clock.
        unsigned end =
            (unsigned)size_min(bits_lowest(bits) + (size_t)budget_free_ticks(budget), WORD_BITS);
        uint64_t batch = bits & UINT64_MAX >> (WORD_BITS - end);
        unsigned ticks = (unsigned)bits_count(batch);
        for (bits &= ~batch; batch; batch &= batch - 1) {
            unsigned bit = bits_lowest(batch);
            bnd_object *object = (bnd_object *)(base + bit * slot_size);
            __builtin_prefetch((char *)object + PREFETCH_BYTES);
            if (!visit(object, bit, pass)) {
                cycle.progress.slot = word * WORD_BITS + bit;
                return false;
            }
        }
        if (budget_tick_many(budget, ticks)) {
            cycle.progress.slot = word * WORD_BITS + end;
            return false;
        }
    }
    return true;
}

// Visits the dead objects with BITMAP_FINISH, in the chunks that have this duty.
static ALWAYS_INLINE bool dead_visit(struct budget *budget, enum duty duty, dead_visitor *visit) {
    struct progress *at = &cycle.progress;
    struct pass pass = {0};
    for (struct chunk *chunk; (chunk = chunk_next(SET_CONDEMNED, &at->chunk));) {
        for (size_t word = at->slot / WORD_BITS; chunk->duties & duty && word < chunk->word_count;
             at->slot = ++word * WORD_BITS) {
            uint64_t bits = chunk_unreached(chunk, word) & chunk_bitmap(chunk, BITMAP_FINISH)[word];
            pass.chunk = chunk;
            if (!word_visit(budget, &pass, word, bits & ~(bit_at(at->slot) - 1), visit)) {
                return false;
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

static NEVER_INLINE void object_begin_unusual(bnd_object *object) {
    uint16_t flags = dead_flags_add(object, BND_BEGIN_DESTROYED);
    const struct type *type = type_of(object);
    for (size_t link = type->chain_length; !(flags & BND_BEGIN_DESTROYED) && link--;) {
        const struct hooks *hooks = hooks_at(type, link, flags);
        if (hooks && hooks->begin_destroy) {
            hooks->begin_destroy(object);
        }
    }
}

// Gives a usual object the flags and runs its hooks. Returns false, having done nothing, for one
// that has any of the `unusual` flags, or that may have to wait.
static ALWAYS_INLINE bool usual_call(bnd_object *object, struct pass *pass, enum call call,
                                     uint16_t unusual, uint16_t flags) {
    uint64_t header = load_relaxed((uint64_t *)object);
    if (unlikely(header != pass->header)) {
        if (object_has(object, unusual | FLAG_UNFINISHED | BND_DEFAULT_OBJECT) ||
            (call == CALL_FINISH && type_of(object)->hooks & HOOK_READY)) {
            return false;
        }
        pass->header = header;
        pass->type = type_of(object);
        pass->hook = pass->type->calls[call][0];
        pass->has_more = pass->hook && pass->type->calls[call][1];
    }
    store_relaxed(&object->bnd_header.flags, header_unpack(header).flags | flags);
    if (pass->hook) {
        pass->hook(object);
    }
    for (size_t index = 1; unlikely(pass->has_more) && pass->type->calls[call][index]; index++) {
        pass->type->calls[call][index](object);
    }
    return true;
}

static ALWAYS_INLINE bool object_begin(bnd_object *object, unsigned bit, struct pass *pass) {
    (void)bit;
    if (!usual_call(object, pass, CALL_BEGIN, BND_BEGIN_DESTROYED, BND_BEGIN_DESTROYED)) {
        object_begin_unusual(object);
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

static ALWAYS_INLINE void object_let_go(bnd_object *object, const struct type *type,
                                        struct spot spot) {
    const struct layout *layout = &type->layout;
    if (spot.chunk->duties & DUTY_BUFFERS && layout->has_buffers) {
        layout_release(layout, object);
    }
    if (spot.chunk->annexes || object_has(object, BND_GARBAGE | BND_DEFAULT_OBJECT)) {
        object_release(object, spot);
    }
}

static void object_finish(bnd_object *object, const struct type *type, struct spot spot) {
    uint16_t flags = dead_flags_add(object, BND_FINISH_DESTROYED);
    for (size_t link = type->chain_length; link--;) {
        const struct hooks *hooks = hooks_at(type, link, flags);
        if (hooks && hooks->finish_destroy) {
            hooks->finish_destroy(object);
        }
    }
    object_let_go(object, type, spot);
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

static NEVER_INLINE void object_finish_unusual(bnd_object *object) {
    struct spot spot = spot_of(object);
    const struct type *type = type_of(object);
    if (object_watch(object) == WATCH_WAITING) {
        return;
    }
    if (dead_flags_add(object, BND_BEGIN_DESTROYED) & BND_FINISH_DESTROYED) {
        layout_release(&type->layout, object); // another object's hook has given it a buffer since
        *spot_word(spot, BITMAP_FINISH) &= ~bit_at(spot.bit);
    } else if (object_is_ready(object, type)) {
        object_finish(object, type, spot);
    } else {
        object_wait(object, spot);
    }
}

static ALWAYS_INLINE bool object_finish_or_wait(bnd_object *object, unsigned bit,
                                                struct pass *pass) {
    if (!usual_call(object, pass, CALL_FINISH, BND_FINISH_DESTROYED | BND_GARBAGE,
                    BND_BEGIN_DESTROYED | BND_FINISH_DESTROYED)) {
        object_finish_unusual(object);
        return true;
    }
    if (pass->chunk->duties & DUTY_BUFFERS || pass->chunk->annexes) {
        object_let_go(object, type_of(object), (struct spot){pass->chunk, pass->word, bit});
    }
    *pass->finish_bits &= ~bit_at(bit);
    return true;
}

static bool object_unlink(bnd_object *object, unsigned bit, struct pass *pass) {
    return table_unlink(object, (struct spot){pass->chunk, pass->word, bit});
}

bool destroy_unlink_step(struct budget *budget) {
    return dead_visit(budget, DUTY_UNLINK, object_unlink);
}

bool destroy_begin_step(struct budget *budget) {
    return dead_visit(budget, DUTY_BEGIN, object_begin);
}

bool destroy_finish_step(struct budget *budget) {
    while (dead_visit(budget, DUTY_FINISH, object_finish_or_wait)) {
        if (!heap.dead_got_buffer) {
            return true;
        }
        heap.dead_got_buffer = false;
        cycle.progress = (struct progress){0};
    }
    return false;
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
