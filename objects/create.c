#include "objects/create.h"

#include "objects/bin.h"
#include "objects/copy.h"
#include "objects/place.h"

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

// Copies the body from `image`, or zeroes it. Other threads see the slot only once that is done.
static ALWAYS_INLINE bnd_object *slot_take(struct type *type, size_t tail, const bnd_object *image,
                                           uint16_t flags) {
    size_t size = type->size;
    uint32_t bin = load_relaxed(&type->bin);
    if (tail) {
        size = size_with_tail(type, tail);
        if (!size) {
            return null_with(ENOMEM);
        }
        bin = bin_shared(size, type->traced);
    }
    bnd_private_cursor spare;
    bnd_private_cursor *cursor =
        bin < bnd_private_thread.inline_bins ? &bnd_private_thread.cursors[bin] : NULL;
    if (unlikely(!cursor || !*cursor->free) && !(cursor = cursor_refill(type, bin, size, &spare))) {
        return NULL;
    }
    uint64_t free_slots = *cursor->free;
    struct spot spot = spot_of(cursor->base);
    spot.bit = bits_lowest(free_slots);
    bnd_object *object = (bnd_object *)(cursor->base + spot.bit * spot.chunk->slot_size);
    if (image) {
        memcpy(object + 1, image + 1, size - sizeof *object);
    } else {
        memset(object + 1, 0, size - sizeof *object);
    }
    object->bnd_header = (bnd_private_header){.class_id = type->id, .flags = flags};
    if (tail) {
        *(size_t *)((char *)object + type->tail->offset) = tail;
    }
    store_release(cursor->free, free_slots & (free_slots - 1));
    if (type->duties) {
        spot_needs_finish(spot, type->duties);
    }
    if (type->derived) {
        bnd_barrier(object, type->defaults);
    }
    return object;
}

bnd_object *object_allocate(struct type *type, size_t tail, uint16_t flags) {
    return slot_take(type, tail, NULL, flags | FLAG_UNCONSTRUCTED | FLAG_UNFINISHED);
}

void object_construct(bnd_object *object, size_t first_depth, size_t last_depth) {
    const struct type *type = type_of(object);
    for (size_t depth = first_depth; type->hooks & HOOK_CONSTRUCT && depth <= last_depth; depth++) {
        if (type->lineage[depth]->own_hooks.construct) {
            type->lineage[depth]->own_hooks.construct(object);
        }
    }
}

// Treats what a copy hook has copied as layout_copy treats a reference field.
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
    for (size_t depth = 1; depth <= type->depth; depth++) {
        const struct hooks *hooks = &type->lineage[depth]->own_hooks;
        if (hooks->copy && !hooks->copy(object, from)) {
            return fail_with(ECANCELED);
        }
    }
    struct remapper remapper = {{remapper_visit}, copier};
    object_run_trace_hooks(object, &remapper.tracer);
    return true;
}

bool object_fill(bnd_object *object, const bnd_object *from, struct copier *copier) {
    const struct type *type = type_of(from);
    if (unlikely(object_has(object, BND_GARBAGE))) {
        return fail_with(ECANCELED);
    }
    copier->owner = object;
    copier->drops_transient = !object_has(from, BND_DEFAULT_OBJECT);
    return layout_copy(&type->layout, object, from, type->defaults, copier) &&
           (!(type->hooks & HOOK_COPY) || natives_copy(object, from, copier));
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

// Makes one object from a default object that refers to nothing and contains nothing.
static bnd_object *create_alone(struct type *type, size_t tail) {
    bnd_object *object = slot_take(type, tail, type->plain ? type->defaults : NULL,
                                   type->plain ? 0 : FLAG_UNFINISHED);
    if (!object || (type->plain && !(type->hooks & HOOK_POST_INIT))) {
        return object;
    }
    mutator.hooks++;
    if (!type->plain) {
        object_construct(object, 1, type->depth);
        if (object_fill(object, type->defaults, &(struct copier){0})) {
            object_flags_remove(object, FLAG_UNFINISHED);
        } else {
            object = object_abandon(object);
        }
    }
    if (object) {
        object_post_init(object);
    }
    mutator.hooks--;
    return object;
}

static bool type_creates_alone(const struct type *type) {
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

void *bnd_create(bnd_class *cls, const bnd_new_options *options) {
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
