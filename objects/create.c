#include "objects/create.h"

#include "objects/bin.h"
#include "objects/copy.h"
#include "objects/place.h"

enum { PREFETCH_BYTES = 1024 };

// Returns 0 if no object can be that big.
static size_t size_with_tail(const struct type *type, size_t count) {
    const bnd_field *field = type->tail->field;
    size_t bytes;
    if (__builtin_mul_overflow(count, field->size, &bytes) || bytes > PTRDIFF_MAX / 2) {
        return 0;
    }
    bytes += type->tail->offset + field_tail_items_offset(field);
    return round_up(size_max(bytes, type->size), type->alignment);
}

static ALWAYS_INLINE void range_copy(bnd_object *object, const bnd_object *image, size_t at,
                                     size_t length) {
    image ? memcpy((char *)object + at, (const char *)image + at, length)
          : memset((char *)object + at, 0, length);
}

// Most bodies are a few words, for which a call of memcpy costs more than the copying. Given a
// constant `piece` of at least half the body, this copies two that overlap. 0 suits any size.
static ALWAYS_INLINE void body_copy(bnd_object *object, const bnd_object *image, size_t size,
                                    size_t piece) {
    range_copy(object, image, sizeof *object, piece ? piece : size - sizeof *object);
    range_copy(object, image, size - piece, piece);
}

// Fills an instance of a bytewise class, and leaves its native members alone.
static ALWAYS_INLINE void defaults_copy(bnd_object *object, const struct type *type, size_t size,
                                        size_t piece) {
    const bnd_object *defaults = type->defaults;
    if (!defaults) {
        __builtin_unreachable();
    }
    if (!type->layout.has_natives) {
        body_copy(object, defaults, size, piece);
        return;
    }
    size_t at = sizeof *object;
    for (size_t index = 0; index < type->layout.native_count; index++) {
        if (at < type->layout.natives[index].start) {
            range_copy(object, defaults, at, type->layout.natives[index].start - at);
        }
        at = type->layout.natives[index].end;
    }
    if (at < size) {
        range_copy(object, defaults, at, size - at);
    }
}

// Whether an instance can start as a copy of the default object, rather than zeroed.
static inline bool type_starts_as_copy(const struct type *type) {
    return !(type->hooks & HOOK_CONSTRUCT) && !type->layout.has_natives;
}

// Copies the body from `image`, or zeroes it. Other threads see the slot only once that is done.
static ALWAYS_INLINE bnd_object *slot_fill(bnd_private_cursor *cursor, const struct type *type,
                                           size_t size, size_t piece, const bnd_object *image,
                                           uint16_t flags) {
    bnd_private_cursor before = *cursor;
    uint64_t free_slots = *before.free;
    bnd_private_header header = {.class_id = type->id, .flags = flags};
    bnd_object *object = (bnd_object *)before.next;
    body_copy(object, image, size, piece);
    object->bnd_header = header;
    bnd_private_cursor_pass(cursor, before, free_slots);
    return object;
}

static NEVER_INLINE bnd_object *slot_take_slowly(struct type *type, size_t tail,
                                                 const bnd_object *image, uint16_t flags) {
    size_t size = tail ? size_with_tail(type, tail) : type->size;
    uint32_t bin = tail ? bin_shared(type, size) : load_relaxed(&type->bin);
    bnd_private_cursor spare;
    size_t slot_size = tail || !bin ? size : type->slot_size;
    bnd_private_cursor *cursor =
        size ? cursor_refill(type, bin, slot_size, &spare) : null_with(ENOMEM);
    if (!cursor) {
        return NULL;
    }
    struct chunk *chunk = chunk_of(cursor->base);
    bnd_object *object = slot_fill(cursor, type, size, 0, image, flags);
    if (unlikely(mutator.sampled) &&
        bnd_private_sample(object, chunk->slot_size, type->handle->bnd_name)) {
        chunk->sampled = true;
    }
    if (tail) {
        *(size_t *)((char *)object + type->tail->offset) = tail;
    }
    if (type->duties) {
        spot_needs_finish(spot_of(object), type->duties);
    }
    if (chunk->slot_size == type->pocketed_slot_size) {
        chunk_duty_add(chunk, DUTY_POCKETS);
    }
    return object;
}

static ALWAYS_INLINE bnd_object *slot_take(struct type *type, size_t tail, const bnd_object *image,
                                           uint16_t flags) {
    uint32_t bin = load_relaxed(&type->bin);
    bnd_private_cursor *cursors = bnd_private_thread.cursors;
    bnd_object *object = likely(!tail && bin < bnd_private_thread.inline_bins && *cursors[bin].free)
                             ? slot_fill(&cursors[bin], type, type->size, 0, image, flags)
                             : slot_take_slowly(type, tail, image, flags);
    if (type->derived && object) {
        bnd_barrier(object, type->defaults);
    }
    return object;
}

bnd_object *object_allocate(struct type *type, size_t tail, uint16_t flags) {
    return slot_take(type, tail, NULL, flags | FLAG_UNCONSTRUCTED | FLAG_UNFINISHED);
}

// Treats what a trace hook reports in a copy as layout_copy treats a reference field.
struct remapper {
    bnd_tracer tracer;
    struct copier *copier;
};

static void remapper_visit(bnd_tracer *tracer, bnd_object **slot) {
    struct copier *copier = container_of(tracer, struct remapper, tracer)->copier;
    if (*slot && copier->remap) {
        *slot = copier->remap(copier, *slot);
    }
    bnd_barrier(copier->owner, *slot);
}

static bool natives_copy(bnd_object *object, const bnd_object *from, struct copier *copier) {
    const struct type *type = type_of(from);
    for (size_t link = 0; link < type->chain_length; link++) {
        if (type->chain[link]->copy && !type->chain[link]->copy(object, from)) {
            return fail_with(ECANCELED);
        }
    }
    struct remapper remapper = {{remapper_visit}, copier};
    object_run_trace_hooks(object, &remapper.tracer);
    return true;
}

// Nothing else can read the object yet, so its references may hold the original's for a moment.
static void flat_copy(bnd_object *object, const bnd_object *from, const struct type *type,
                      struct copier *copier) {
    body_copy(object, from, type->size, 0);
    for (uint64_t words = type->reference_words; words; words &= words - 1) {
        bnd_object *target = ((bnd_object *const *)from)[bits_lowest(words)];
        if (target) {
            target = copier->remap ? copier->remap(copier, target) : target;
            ((bnd_object **)object)[bits_lowest(words)] = target;
            bnd_barrier(object, target);
        }
    }
}

bool object_fill(bnd_object *object, const bnd_object *from, struct copier *copier) {
    const struct type *type = type_of(from);
    if (unlikely(object_has(object, BND_GARBAGE))) {
        return fail_with(ECANCELED);
    }
    copier->owner = object;
    copier->drops_transient = !object_has(from, BND_DEFAULT_OBJECT);
    if (type->flat && type->size == type_of(object)->size) {
        flat_copy(object, from, type, copier);
        return true;
    }
    return layout_copy(&type->layout, object, from, type->defaults, copier) &&
           (!(type->hooks & (HOOK_COPY | HOOK_TRACE)) || natives_copy(object, from, copier));
}

static bool object_abandon_one(bnd_object *object, void *unused) {
    (void)unused;
    object_condemn(object);
    return true;
}

void *object_abandon(bnd_object *object) {
    int error = errno;
    place_tree_visit(object, object_abandon_one, NULL);
    return null_with(error);
}

// Unless the constructor has done something with the object, no other thread can know of it.
static ALWAYS_INLINE bool object_complete(bnd_object *object, const struct type *type) {
    bool untouched = object_flags(object) == FLAG_UNFINISHED;
    if (untouched && type->bytewise) {
        if (type->layout.has_buffers && chunk_has_duty(chunk_of(object), DUTY_BUFFERS)) {
            layout_release(&type->layout, object);
        }
        defaults_copy(object, type, type->size, 0);
    } else if (!object_fill(object, type->defaults, &(struct copier){0})) {
        return false;
    }
    if (untouched && !(type->hooks & HOOK_COPY)) {
        store_release(&object->bnd_header.flags, 0);
    } else {
        object_flags_remove(object, FLAG_UNFINISHED);
    }
    return true;
}

// Ends the creation of a constructed object, and the level of mutator.hooks that covers it.
static NEVER_INLINE bnd_object *create_after_construct(bnd_object *object, const struct type *type,
                                                       bool is_filled) {
    if (is_filled || object_complete(object, type)) {
        type_call(type, CALL_POST_INIT, object);
    } else {
        object = object_abandon(object);
    }
    mutator.hooks--;
    return object;
}

// Makes one object from a default object that refers to nothing and contains nothing.
static bnd_object *create_alone(struct type *type, size_t tail) {
    bool is_copy = type->bytewise && type_starts_as_copy(type);
    bnd_object *object =
        slot_take(type, tail, is_copy ? type->defaults : NULL, is_copy ? 0 : FLAG_UNFINISHED);
    if (!object) {
        return NULL;
    }
    mutator.hooks++;
    type_call(type, CALL_CONSTRUCT, object);
    return create_after_construct(object, type, is_copy);
}

// The same for a bytewise class and a cursor that has room.
static ALWAYS_INLINE bnd_object *create_quickly(const struct type *type, bnd_private_cursor *cursor,
                                                size_t piece) {
    size_t size = type->size;
    bool constructs = !type_starts_as_copy(type);
    const bnd_object *defaults = type->defaults;
    if (!defaults) {
        __builtin_unreachable();
    }
    bnd_object *object = constructs ? slot_fill(cursor, type, size, piece, NULL, FLAG_UNFINISHED)
                                    : slot_fill(cursor, type, size, piece, defaults, 0);
    __builtin_prefetch((char *)object + PREFETCH_BYTES);
    if (type->derived) {
        bnd_barrier(object, defaults);
    }
    if (!constructs && !(type->hooks & HOOK_POST_INIT)) {
        return object;
    }
    unsigned blocks = mutator.blocks; // the constructor may give the object some
    mutator.hooks++;
    type_call(type, CALL_CONSTRUCT, object);
    if (unlikely(object_flags(object) != FLAG_UNFINISHED || !type->bytewise ||
                 mutator.blocks != blocks)) {
        return create_after_construct(object, type, !constructs);
    }
    defaults_copy(object, type, size, piece);
    store_release(&object->bnd_header.flags, 0);
    if (type->hooks & HOOK_POST_INIT) {
        return create_after_construct(object, type, true);
    }
    mutator.hooks--;
    return object;
}

#define CREATOR_FOR(piece)                                                               \
    static NEVER_INLINE bnd_object *create_quickly_##piece(const struct type *type,      \
                                                           bnd_private_cursor *cursor) { \
        return create_quickly(type, cursor, piece);                                      \
    }
BND_PRIVATE_EACH(CREATOR_FOR, 0, 16, 32, 48, 64)

static ALWAYS_INLINE bool type_creates_alone(const struct type *type) {
    return !load_relaxed(&type->linked) && !(type->hooks & HOOK_ROOTED) && !mutator.load &&
           !mutator.permanent && !(type->derived && object_is_dead(type->defaults));
}

static NEVER_INLINE bnd_object *create_with(struct type *type, const bnd_new_options *options) {
    const bnd_object *from = options->from ? options->from : type->defaults;
    if (options->from) {
        object_check(from, "bnd_new");
        if (!type_is_a(type_of(from), type)) {
            return null_with(EINVAL);
        }
        type = type_of(from);
    }
    if ((options->tail && !type->tail) || !flags_are_writable(options->flags)) {
        return null_with(EINVAL);
    }
    if (!options->from && !options->outer && !options->name && !options->flags &&
        type_creates_alone(type)) {
        return create_alone(type, options->tail);
    }
    return copy_create(type, from, options, 0);
}

static NEVER_INLINE void *create_slowly(bnd_class *cls, const bnd_new_options *options) {
    static const bnd_new_options no_options;
    struct type *type = likely(cls) ? type_get(cls) : null_with(EINVAL);
    if (unlikely(!type)) {
        return NULL;
    }
    if (likely(!options && type_creates_alone(type))) {
        return create_alone(type, 0);
    }
    return create_with(type, options ? options : &no_options);
}

static NEVER_INLINE void *create_after_step(bnd_class *cls, bnd_private_cursor *cursor) {
    return cursor_step(cursor) ? bnd_create(cls, NULL) : create_slowly(cls, NULL);
}

void *bnd_create(bnd_class *cls, const bnd_new_options *options) {
    size_t bin = likely(cls && !options) ? load_acquire(&cls->bnd_state.quick_bin) : SIZE_MAX;
    if (unlikely(bin >= bnd_private_thread.inline_bins)) {
        return create_slowly(cls, options);
    }
    bnd_private_cursor *cursor = &bnd_private_thread.cursors[bin];
    if (unlikely(!*cursor->free)) {
        return create_after_step(cls, cursor);
    }
    const struct type *type = cls->bnd_state.type;
    if (unlikely(heap.stage == STAGE_DESTROYING && type->derived)) {
        return create_slowly(cls, NULL); // its default object may be dead
    }
    size_t body = type->size - sizeof(bnd_object);
    if (body <= 64) {
        return body >= 32   ? create_quickly_32(type, cursor)
               : body >= 16 ? create_quickly_16(type, cursor)
                            : create_quickly_0(type, cursor);
    }
    return body <= 96    ? create_quickly_48(type, cursor)
           : body <= 128 ? create_quickly_64(type, cursor)
                         : create_quickly_0(type, cursor);
}
