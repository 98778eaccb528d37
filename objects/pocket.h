// Where most instances of a class have a small string or array, new ones get bigger slots with a
// pocket for it. It then costs no malloc, no free, and no visit when the object dies.
#pragma once

#include "objects/chunk.h"
#include "objects/type.h"

enum { LARGEST_POCKETED_SLOT = 2 * KIB };

// Looks at a few of the chunk's condemned objects, and may change the slots of their classes' later
// instances. Needs the world stopped.
void pockets_learn(struct chunk *chunk);

// The pocket of the field at this address. Its size is 0 if there is none.
static inline struct pocket pocket_find(const bnd_object *owner, const void *field) {
    const struct type *type = type_of(owner);
    size_t word = ((uintptr_t)field - (uintptr_t)owner) / sizeof(void *);
    if (word >= WORD_BITS || chunk_of(owner)->slot_size != type->pocketed_slot_size) {
        return (struct pocket){0};
    }
    return type->pockets[word];
}

// Whether a field's buffer is in a pocket, of the present layout or an earlier one.
static inline bool pocket_holds(const void *field, const void *buffer) {
    return (uintptr_t)buffer - (uintptr_t)field < LARGEST_POCKETED_SLOT && chunk_find(buffer);
}
