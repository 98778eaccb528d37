// A process has one heap, however many copies of the allocator it holds: preloaded, linked, or
// static in a plugin. One copy owns the heap, and the others call it through this table.
#pragma once

#include "base.h"

// Changes with the table. Copies of another version do not see each other.
#define OWNER_VERSION 3

struct heap_calls {
    void *(*malloc)(size_t size);
    void *(*calloc)(size_t count, size_t size);
    void *(*realloc)(void *block, size_t size);
    void *(*aligned_alloc)(size_t alignment, size_t size);
    void (*free)(void *block);
    size_t (*usable_size)(const void *block);
    size_t (*good_size)(size_t size, size_t alignment);
    size_t (*trim)(void);
    void (*stats_get)(bnd_stats *stats);
    bool (*stats_get_class)(size_t index, bnd_class_stats *stats);
    void (*stats_print)(int descriptor);
    bool (*option_set)(const char *name, const char *value);
    const _Atomic size_t *(*option_find)(const char *name);
    void *(*units_acquire)(size_t count, size_t alignment, void *owner);
    void (*units_release)(void *start);
    void (*units_discard)(void *unit, uint16_t pages);
    bool (*units_restore)(void *unit);
    bool (*units_charge)(size_t bytes);
    void (*units_credit)(size_t bytes);
    bool (*release_step)(size_t bytes);
    const void *owner_table;
    const struct profile_calls *profile;
};

struct copy {
    _Atomic bool claimed;
    const bool *is_shim; // NULL if not
    void (*install)(void);
    struct heap_calls calls;
};

extern HIDDEN struct copy owner_this_copy;

extern HIDDEN const struct heap_calls *_Atomic owner_found;
const struct heap_calls *owner_find(void);

INLINE const struct heap_calls *owner(void) {
    const struct heap_calls *found = atomic_load_explicit(&owner_found, memory_order_acquire);
    return likely(found) ? found : owner_find();
}

// Marks this copy's heap as in use, which settles who the owner is.
void owner_claim(void);
// Defined by the shim alone.
extern HIDDEN __attribute__((weak)) const bool owner_is_shim;
