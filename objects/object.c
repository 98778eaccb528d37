#include "objects/object.h"

#include "objects/bin.h"
#include "objects/place.h"
#include "objects/tickets.h"

static struct tickets weak_handles = {.entry_size = sizeof(struct ticket)}; // under LOCK_WEAK

static void storer_visit(bnd_tracer *tracer, bnd_object **slot) {
    bnd_barrier(container_of(tracer, struct storer, tracer)->owner, *slot);
}

struct storer storer_for(bnd_object *owner) {
    return (struct storer){{storer_visit}, owner};
}

void object_run_trace_hooks(bnd_object *object, bnd_tracer *tracer) {
    const struct type *type = type_of(object);
    if (!(type->hooks & HOOK_TRACE) || object_has(object, FLAG_UNCONSTRUCTED)) {
        return;
    }
    for (size_t link = 0; link < type->chain_length; link++) {
        if (type->chain[link]->trace) {
            type->chain[link]->trace(object, tracer);
        }
    }
}

void object_visit(bnd_object *object, bnd_tracer *tracer) {
    layout_visit(&type_of(object)->layout, object, tracer);
    object_run_trace_hooks(object, tracer);
}

void object_root(bnd_object *object, uint16_t flags) {
    struct spot spot = spot_of(object);
    object_flags_add(object, flags);
    chunk_duty_add(spot.chunk, DUTY_ROOT);
    spot_set(spot, BITMAP_ROOT);
    object_shade(object);
}

void object_condemn(bnd_object *object) {
    if (object_flags_add(object, BND_GARBAGE) & BND_GARBAGE) {
        return;
    }
    struct spot spot = spot_of(object);
    add_fetch(&spot.chunk->killed, 1);
    add_fetch(&heap.killed, 1);
    spot_needs_finish(spot, 0);
    if (object_is_class_default(object)) {
        type_defaults_link(type_of(object));
    }
}

static inline void cells_release(struct annex *annex, unsigned bit) {
#pragma GCC unroll 8
    for (enum column column = 0; column < COLUMN_COUNT; column++) {
        uintptr_t value = annex->columns[column] ? annex->columns[column][bit] : 0;
        if (!value) {
            continue;
        }
        annex->columns[column][bit] = 0;
        if (column == COLUMN_WEAK) {
            tickets_give_back(&weak_handles, value);
        } else if (column == COLUMN_PLACE) {
            place_release((struct place *)value);
        } else if (column == COLUMN_EXTERNAL) {
            mutator_account(-(ptrdiff_t)value);
        }
    }
}

void object_release(bnd_object *object, struct spot spot) {
    struct type *type = type_of(object);
    if (spot.chunk->annexes) {
        cells_release(annex_find(spot), spot.bit);
    }
    if (object_has(object, BND_GARBAGE)) {
        spot.chunk->killed--;
        store_relaxed(&heap.killed, heap.killed - 1);
    }
    if (object == type->defaults && object_has(object, BND_DEFAULT_OBJECT) && !type->retired) {
        type_retire(type);
    }
}

size_t object_total_bytes(const bnd_object *object) {
    return chunk_of(object)->slot_size + layout_buffer_bytes(&type_of(object)->layout, object) +
           cell_read(object, COLUMN_EXTERNAL);
}

bool object_expose(const bnd_object *object) {
    uint16_t flags = load_acquire(&object->bnd_header.flags);
    if (flags & FLAG_UNFINISHED || object_is_gone(object) ||
        (flags & BND_LOADING && cell_read(object, COLUMN_LOADER) != mutator.load)) {
        return false;
    }
    object_shade(object);
    return true;
}

void object_make_traced(const bnd_object *object) {
    struct chunk *chunk = chunk_of(object);
    if (!load_relaxed(&chunk->traced)) {
        store_relaxed(&chunk->traced, true);
    }
}

void object_fail_stale(uint32_t class_id, const char *action) {
    bnd_private_fail("%s uses a stale pointer to a dead object of class %s", action,
                     type_name_at(class_id));
}

void object_check_exists(const void *object, const char *action) {
    const struct chunk *chunk = chunk_find(object);
    if (chunk) {
        struct spot spot = spot_of(object);
        if (chunk_object(chunk, spot.word, spot.bit) == object) {
            if (!(chunk_objects(spot.chunk, spot.word) & bit_at(spot.bit))) {
                object_fail_stale(((const bnd_object *)object)->bnd_header.class_id, action);
            }
            return;
        }
    }
    bnd_private_fail("%s uses %p, which is a dead object or no object at all", action, object);
}

void object_check_alive(const void *object, const char *action) {
    object_check_exists(object, action);
    if (object_is_gone(object)) {
        bnd_private_fail("%s cannot keep a dead object of class %s alive%s", action,
                         type_name_of(object),
                         object_has(object, BND_GARBAGE) ? ": it was killed" : "");
    }
}

uint32_t bnd_flags(const void *object) {
    const bnd_object *self = object;
    object_check(self, "bnd_flags");
    uint32_t flags = object_flags(self) & FLAGS_PUBLIC;
    if (flags & BND_PERMANENT) {
        flags &= ~(uint32_t)BND_CLUSTERED; // that the permanent set is a cluster is our business
    }
    return flags | (uint32_t)load_relaxed(&self->bnd_header.user_flags) << USER_FLAGS_SHIFT;
}

static void flags_check(const bnd_object *object, uint32_t flags, const char *action) {
    object_check(object, action);
    if (!flags_are_writable(flags)) {
        bnd_private_fail("%s: the flags %#x of an object of class %s cannot be written", action,
                         flags, type_name_of(object));
    }
}

static bool archetype_set(bnd_object *object, void *is_archetype) {
    if (is_archetype) {
        object_flags_add(object, BND_ARCHETYPE);
    } else {
        object_flags_remove(object, BND_ARCHETYPE);
    }
    return true;
}

void bnd_flags_set(void *object, uint32_t flags) {
    bnd_object *self = object;
    flags_check(self, flags, "bnd_flags_set");
    if (flags & BND_STANDALONE) {
        object_check_alive(self, "BND_STANDALONE");
        object_root(self, BND_STANDALONE);
    }
    if (flags & BND_ARCHETYPE) {
        place_tree_visit(self, archetype_set, self);
    }
    object_flags_add(self, (uint16_t)flags);
    fetch_or(&self->bnd_header.user_flags, (uint8_t)(flags >> USER_FLAGS_SHIFT));
}

void bnd_flags_clear(void *object, uint32_t flags) {
    bnd_object *self = object;
    flags_check(self, flags, "bnd_flags_clear");
    if (flags & BND_ARCHETYPE) {
        place_tree_visit(self, archetype_set, NULL);
    }
    object_flags_remove(self, (uint16_t)flags);
    fetch_and(&self->bnd_header.user_flags, (uint8_t) ~(flags >> USER_FLAGS_SHIFT));
}

// A dead object gets no new cell, because the collector may already have passed it.
static ALWAYS_INLINE uintptr_t *cell_for(const bnd_object *object, enum column column,
                                         const char *action) {
    object_check(object, action);
    return object_is_dead(object) ? NULL : cell_make(spot_of(object), column);
}

bnd_weak bnd_weak_of(const void *object) {
    uintptr_t *cell = object ? cell_for(object, COLUMN_WEAK, "bnd_weak_of") : NULL;
    uint64_t id = cell ? load_acquire(cell) : object ? cell_read(object, COLUMN_WEAK) : 0;
    if (cell && !id) {
        lock_take(LOCK_WEAK);
        id = *cell;
        if (!id && (id = tickets_issue(&weak_handles))) {
            struct ticket *ticket = tickets_at(&weak_handles, (uint32_t)id - 1);
            store_release(&ticket->object, (bnd_object *)object);
            store_release(cell, id);
        }
        lock_drop(LOCK_WEAK);
    }
    return (bnd_weak){id};
}

void *bnd_weak_get(bnd_weak weak) {
    const struct ticket *ticket = tickets_find(&weak_handles, weak.id);
    bnd_object *object = ticket ? load_acquire(&ticket->object) : NULL;
    return object && !object_is_gone(object) ? object : NULL;
}

bool bnd_external_bytes_set(void *object, size_t bytes) {
    const size_t most_bytes = (size_t)1 << 46; // so that no sum of them overflows
    uintptr_t *cell = cell_for(object, COLUMN_EXTERNAL, "bnd_external_bytes_set");
    if (cell) {
        bytes = size_min(bytes, most_bytes);
        mutator_account((ptrdiff_t)(bytes - __atomic_exchange_n(cell, bytes, __ATOMIC_RELAXED)));
    }
    return cell;
}

size_t bnd_index(const void *object) {
    object_check(object, "bnd_index");
    struct spot spot = spot_of(object);
    return (size_t)spot.chunk->index * CHUNK_MOST_SLOTS + spot.word * WORD_BITS + spot.bit;
}

void *bnd_at(size_t index) {
    bnd_object *object = chunks_object_at(index);
    return object && object_expose(object) ? object : NULL;
}

static bool chunk_may_hold(const struct chunk *chunk, const struct type *type) {
    const struct type *owner = chunk->bin ? load_acquire(&chunk->bin->owner) : NULL;
    return owner ? type_is_a(owner, type) : chunk->slot_size >= type->size;
}

// The chunk's first instance from `*slot` on. Moves `*slot` past it.
static bnd_object *chunk_next_instance(struct chunk *chunk, const struct type *type, size_t *slot) {
    uint64_t wanted = ~(bit_at(*slot) - 1);
    for (size_t word = *slot / WORD_BITS; word < chunk->word_count; word++, wanted = UINT64_MAX) {
        for (uint64_t bits = chunk_objects(chunk, word) & wanted; bits; bits &= bits - 1) {
            bnd_object *object = chunk_object(chunk, word, bits_lowest(bits));
            if (!object_has(object, BND_DEFAULT_OBJECT | BND_ARCHETYPE | BND_BEGIN_DESTROYED) &&
                type_is_a(type_of(object), type) && object_expose(object)) {
                *slot = word * WORD_BITS + bits_lowest(bits) + 1;
                return object;
            }
        }
    }
    return NULL;
}

void *bnd_next(const bnd_class *cls, size_t *position) {
    const struct type *type = type_find(cls);
    size_t first = *position / CHUNK_MOST_SLOTS;
    struct chunk *chunk;
    for (size_t index = first; type && (chunk = chunk_next(SET_ALL, &index)); index++) {
        size_t slot = index == first ? *position % CHUNK_MOST_SLOTS : 0;
        bnd_object *object =
            chunk_may_hold(chunk, type) ? chunk_next_instance(chunk, type, &slot) : NULL;
        if (object) {
            *position = index * CHUNK_MOST_SLOTS + slot;
            return object;
        }
    }
    return NULL;
}
