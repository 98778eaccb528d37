#include "objects/type.h"

#include "objects/bin.h"
#include "objects/class.h"
#include "objects/defaults.h"

// Under LOCK_CLASSES.
static struct {
    size_t capacity;      // of heap.types
    size_t count;         // of types in it
    size_t first_vacant;  // no lower id is
    struct type *retired; // a list
    bool closed;
} registry;

// Other threads may be reading the old table, so the new one keeps it in the unused place 0.
static bool table_grow(void) {
    enum { FIRST_CAPACITY = 64 };
    size_t capacity = size_max(2 * registry.capacity, FIRST_CAPACITY);
    void **table = bnd_calloc(capacity, sizeof *table);
    if (!table) {
        return false;
    }
    if (heap.types) {
        memcpy(table, heap.types, registry.capacity * sizeof *table);
    }
    table[0] = heap.types;
    store_release(&heap.types, (struct type **)table);
    store_release(&registry.capacity, capacity);
    return true;
}

static void table_free(void) {
    for (void **table = (void **)heap.types; table;) {
        void **older = table[0];
        bnd_free(table);
        table = older;
    }
    heap.types = NULL;
    registry.capacity = 0;
}

static bool type_register(struct type *type) {
    size_t id = size_max(registry.first_vacant, 1);
    while (id < registry.capacity && heap.types[id]) {
        id++;
    }
    if (id >= registry.capacity && !table_grow()) {
        return false;
    }
    registry.first_vacant = id + 1;
    registry.count++;
    heap.types[id] = type;
    type->id = (uint32_t)id;
    return true;
}

static void type_free(struct type *type) {
    if (type->id) {
        heap.types[type->id] = NULL;
        registry.first_vacant = size_min(registry.first_vacant, type->id);
        if (--registry.count == 0) {
            table_free();
        }
    }
    bnd_free(type->derived ? (void *)type->handle : type->fields.entries);
    bin_disown(type);
    layout_free(&type->layout);
    bnd_free(type);
}

static uint8_t hooks_present(const struct hooks *hooks) {
    return (uint8_t)((hooks->construct ? HOOK_CONSTRUCT : 0) | (hooks->copy ? HOOK_COPY : 0) |
                     (hooks->post_init ? HOOK_POST_INIT : 0) | (hooks->trace ? HOOK_TRACE : 0) |
                     (hooks->begin_destroy ? HOOK_BEGIN : 0) |
                     (hooks->ready_to_finish ? HOOK_READY : 0) |
                     (hooks->finish_destroy ? HOOK_FINISH : 0) | (hooks->rooted ? HOOK_ROOTED : 0));
}

static bool type_lay_out(struct type *type) {
    const bnd_field *field;
    bool has_tail = false;
    for (size_t index = 0; (field = bnd_class_field(type->handle, index)); index++) {
        if (has_tail) {
            bnd_private_fail("class %s: field %s comes after a tail", type->handle->bnd_name,
                             field->name);
        }
        if (!layout_add(&type->layout, field)) {
            return false;
        }
        has_tail = field->shape == BND_SHAPE_TAIL;
    }
    type->tail = has_tail ? &type->layout.parts[type->layout.count - 1] : NULL;
    return true;
}

// Works out what creation, marking and destruction can skip.
static void type_summarize(struct type *type) {
    const struct layout *layout = &type->layout;
    type->irregular = type->derived || type->hooks & HOOK_TRACE;
    type->flat = !layout->has_natives && !(type->hooks & (HOOK_COPY | HOOK_TRACE));
    for (size_t index = 0; index < layout->count; index++) {
        const struct part *part = &layout->parts[index];
        size_t word = part->offset / sizeof(void *);
        type->flat &= !part->transient &&
                      (part->kind == PART_BYTES || (part->kind == PART_REF && word < WORD_BITS));
        if (part->kind == PART_REF && word < WORD_BITS) {
            type->reference_words |= bit_at(word);
        } else if (part->kind == PART_REF || (part->element && part->element->has_references)) {
            type->irregular = true;
        }
    }
    type->traced = type->irregular || type->reference_words;
    type->bytewise =
        layout->native_count <= MOST_NATIVE_RANGES && !type->tail && !(type->hooks & HOOK_COPY);
    if (type->hooks & (HOOK_BEGIN | HOOK_READY | HOOK_FINISH)) {
        type->duties = type->hooks & HOOK_BEGIN ? DUTY_BEGIN | DUTY_FINISH : DUTY_FINISH;
    }
    type->bin = bin_shared(type, type->size);
    type->slot_size = slot_size_for(type->size);
}

// `room` holds CALL_COUNT zeroed lists, each longer than the lineage.
static void type_list_calls(struct type *type, plain_hook **room) {
    for (enum call call = 0; call < CALL_COUNT; call++, room++) {
        type->calls[call] = room;
        for (size_t level = 0; level <= type->depth; level++) {
            const struct hooks *down = &type->lineage[level]->own_hooks;
            const struct hooks *up = &type->lineage[type->depth - level]->own_hooks;
            plain_hook *const hooks[CALL_COUNT] = {down->construct, down->post_init,
                                                   up->begin_destroy, up->finish_destroy};
            *room = hooks[call];
            room += hooks[call] != NULL;
        }
    }
}

static struct type *type_create(bnd_class *cls, const struct type *parent) {
    if (registry.closed) {
        return null_with(ECANCELED);
    }
    size_t depth = parent ? parent->depth + 1 : 0;
    struct type *type =
        bnd_calloc(1, sizeof *type + (2 + CALL_COUNT) * (depth + 2) * sizeof(void *));
    if (!type) {
        return NULL;
    }
    type->handle = cls;
    type->depth = depth;
    type->declaration = class_declaration(cls);
    type->size = type->declaration->size;
    type->alignment = type->declaration->alignment;
    if (cls->bnd_hooks) {
        memcpy(&type->own_hooks, cls->bnd_hooks, sizeof type->own_hooks);
    }
    if (parent) {
        memcpy(type->lineage, parent->lineage, depth * sizeof(void *));
        type->hooks = parent->hooks;
    }
    type->lineage[depth] = type;
    type->hooks |= hooks_present(&type->own_hooks);
    type->chain = (const struct hooks **)(type->lineage + depth + 1);
    for (size_t level = 0; level <= depth; level++) {
        if (hooks_present(&type->lineage[level]->own_hooks)) {
            type->chain[type->chain_length++] = &type->lineage[level]->own_hooks;
        }
    }
    type_list_calls(type, (plain_hook **)(type->chain + depth + 1));
    bool borrows_fields = parent && cls->bnd_state.runtime_parent;
    if (!type_lay_out(type) ||
        !(borrows_fields || field_index_add(&type->fields, type->declaration)) ||
        !type_register(type)) {
        type_free(type);
        return NULL;
    }
    type->derived = cls->bnd_state.runtime_parent; // from here on, the type owns such a handle
    if (borrows_fields) {
        type->fields = parent->fields;
    }
    type_summarize(type);
    return type;
}

static struct type *type_build_locked(bnd_class *cls) {
    if (cls->bnd_state.id) {
        bnd_private_fail("class %s: its default object cannot be made, because making it needs an "
                         "instance of the class itself",
                         cls->bnd_name);
    }
    bnd_class *parent_class = bnd_class_parent(cls);
    struct type *parent = parent_class ? type_get(parent_class) : NULL;
    if (cls->bnd_state.type) {
        return cls->bnd_state.type; // a hook of the parent's has just built it
    }
    struct type *type = parent || !parent_class ? type_create(cls, parent) : NULL;
    if (!type) {
        if (cls->bnd_state.runtime_parent) {
            bnd_free(cls);
        }
        return NULL;
    }
    store_release(&cls->bnd_state.id, type->id);
    if (!defaults_build(type, parent)) {
        store_release(&cls->bnd_state.id, 0); // so that a later use tries again
        if (!type->defaults) {
            // Not freed yet: another thread may have found it by its id. A type that has a killed
            // default object is retired with that.
            type_retire(type);
        }
        return NULL;
    }
    type->bytewise &= !layout_buffer_bytes(&type->layout, type->defaults);
    cls->bnd_state.defaults = type->defaults;
    store_release(&cls->bnd_state.type, type);
    type_inline_update(type);
    bnd_private_class_list(cls);
    return type;
}

struct type *type_build(bnd_class *cls) {
    BND_GUARD(); // or a hook's own could park under the lock, for a fork that wants the lock next
    lock_take(LOCK_CLASSES);
    struct type *type = cls->bnd_state.type ? cls->bnd_state.type : type_build_locked(cls);
    lock_drop(LOCK_CLASSES);
    return type;
}

static uint16_t type_quick_bin(const struct type *type) {
    bool allowed = load_relaxed(&type->bytewise) && !load_relaxed(&type->linked) &&
                   !(type->hooks & HOOK_ROOTED);
    return allowed ? (uint16_t)load_relaxed(&type->bin) : 0;
}

void type_inline_update(struct type *type) {
    bnd_private_class_state *state = &type->handle->bnd_state;
    if (load_acquire(&state->type) != type) {
        return;
    }
    bool bare = !type->derived && !type->layout.has_natives &&
                !(type->hooks & (HOOK_CONSTRUCT | HOOK_POST_INIT));
    // Of two threads here, the later exchange sees what the other changed, and puts itself right.
    uint16_t bin;
    do {
        bin = type_quick_bin(type);
        __atomic_exchange_n(&state->quick_bin, bin, __ATOMIC_ACQ_REL);
        __atomic_exchange_n(&state->inline_bin, bare ? bin : 0, __ATOMIC_ACQ_REL);
    } while (bin != type_quick_bin(type));
}

void type_defaults_buffer(struct type *type) {
    store_relaxed(&type->bytewise, false);
    type_inline_update(type);
}

void type_defaults_link(struct type *type) {
    store_relaxed(&type->linked, true);
    type_inline_update(type);
}

void type_retire(struct type *type) {
    lock_take(LOCK_CLASSES);
    if (type->derived) {
        bnd_private_class_unlist(type->handle);
    }
    type_defaults_link(type);
    type->retired = true;
    type->next_retired = registry.retired;
    registry.retired = type;
    lock_drop(LOCK_CLASSES);
}

bool type_free_retired(void) {
    struct type **position = &registry.retired;
    while (*position && (*position)->waiting) {
        position = &(*position)->next_retired;
    }
    struct type *type = *position;
    if (!type) {
        return false;
    }
    lock_take(LOCK_CLASSES);
    *position = type->next_retired;
    bnd_private_class_state *state = &type->handle->bnd_state;
    if (state->type == type) {
        state->id = 0;
        state->type = NULL;
    }
    type_free(type);
    lock_drop(LOCK_CLASSES);
    return true;
}

size_t types_limit(void) {
    return load_acquire(&registry.capacity);
}

void types_close(bool closed) {
    registry.closed = closed;
}

const char *type_name_at(uint32_t id) {
    id &= ~CLASS_ID_POISONED;
    const struct type *type = id && id < types_limit() ? type_at(id) : NULL;
    return type ? type->handle->bnd_name : "(unknown)";
}
