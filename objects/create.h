// The steps of creating one object.
#pragma once

#include "objects/object.h"

// Takes a slot and zeroes it. The object is unconstructed and unfinished, and has `flags` too.
bnd_object *object_allocate(struct type *type, size_t tail, uint16_t flags);
// Runs the constructors of the classes from `first_depth` to `last_depth` of its lineage.
void object_construct(bnd_object *object, size_t first_depth, size_t last_depth);
// Fills the declared fields from an instance of the same class or an ancestor, then runs the copy
// hooks.
bool object_fill(bnd_object *object, const bnd_object *from, struct copier *copier);
// Kills an object whose creation failed, and what it contains. Keeps errno, and returns NULL.
void *object_abandon(bnd_object *object);

static inline void object_post_init(bnd_object *object) {
    const struct type *type = type_of(object);
    for (size_t depth = 1; type->hooks & HOOK_POST_INIT && depth <= type->depth; depth++) {
        if (type->lineage[depth]->own_hooks.post_init) {
            type->lineage[depth]->own_hooks.post_init(object);
        }
    }
}
