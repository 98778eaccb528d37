// The memory behind strings and growable arrays. It counts towards the next collection.
#pragma once

#include "objects/mutator.h"

#include <binned/objects/store.h>

// Changes the capacity, which must hold the present elements and not be 0.
bool array_reallocate(const bnd_field *field, bnd_private_array *array, size_t capacity);

static inline void array_free(const bnd_field *field, bnd_private_array *array) {
    if (array->items) {
        mutator_account(-(ptrdiff_t)(array->capacity * field->size));
        bnd_free(array->items);
        *array = (bnd_private_array){0};
    }
}

// The declared default is constant, so every instance shares it.
static inline bool string_is_owned(const bnd_field *field, const char *text) {
    return text && text != field->initial;
}

static inline size_t string_bytes(const bnd_field *field, const char *text) {
    return string_is_owned(field, text) ? strlen(text) + 1 : 0;
}

static inline void string_free(const bnd_field *field, const char **slot) {
    if (string_is_owned(field, *slot)) {
        mutator_account(-(ptrdiff_t)string_bytes(field, *slot));
        bnd_free((void *)*slot);
    }
    *slot = NULL;
}

static inline bool string_assign(const bnd_field *field, const char **slot, const char *text) {
    size_t bytes = string_bytes(field, text);
    if (bytes) {
        char *copy = bnd_malloc(bytes);
        if (!copy) {
            return false;
        }
        mutator_account((ptrdiff_t)bytes);
        text = memcpy(copy, text, bytes);
    }
    string_free(field, slot);
    *slot = text;
    return true;
}
