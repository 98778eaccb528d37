// The memory behind strings and growable arrays: a pocket, or a block that counts towards the next
// collection. Only an object that has had a block needs a visit when it dies.
#pragma once

#include "objects/mutator.h"
#include "objects/pocket.h"

#include <binned/objects/store.h>

// Changes the capacity, which must hold the present elements and not be 0.
bool array_reallocate(bnd_object *owner, const bnd_field *field, bnd_private_array *array,
                      size_t capacity);
bool string_assign(bnd_object *owner, const bnd_field *field, const char **slot, const char *text);

static inline bool array_has_block(const bnd_private_array *array) {
    return array->items && !pocket_holds(array, array->items);
}

// Of its block.
static inline size_t array_bytes(const bnd_field *field, const bnd_private_array *array) {
    return array_has_block(array) ? array->capacity * field->size : 0;
}

static inline void array_free(const bnd_field *field, bnd_private_array *array) {
    if (array_has_block(array)) {
        mutator_account(-(ptrdiff_t)(array->capacity * field->size));
        bnd_free(array->items);
    }
    *array = (bnd_private_array){0};
}

// The declared default is constant, so every instance shares it.
static inline bool string_is_owned(const bnd_field *field, const char *text) {
    return text && text != field->initial;
}

// Of its block.
static inline size_t string_bytes(const bnd_field *field, const char *const *slot) {
    return string_is_owned(field, *slot) && !pocket_holds(slot, *slot) ? strlen(*slot) + 1 : 0;
}

static inline void string_free(const bnd_field *field, const char **slot) {
    size_t bytes = string_bytes(field, slot);
    if (bytes) {
        mutator_account(-(ptrdiff_t)bytes);
        bnd_free((void *)*slot);
    }
    *slot = NULL;
}
