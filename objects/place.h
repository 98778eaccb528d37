// Names and outers. Only an object that has either, or contains another, has a place.
#pragma once

#include "objects/chunk.h"

struct place {
    bnd_private_link link;     // in the table of paths, unless its hash is 0
    bnd_object *object;        // NULL once it is destroyed; the place stays until its inners are
    struct name *name;         // or NULL
    struct place *outer;       // or NULL
    struct place *first_inner; // the oldest
    struct place *next;        // in the outer's list; NULL for the last
    struct place *previous;    // the first one's is the last
};

// Fails as bnd_rename does. `name` may be NULL.
bool place_set(bnd_object *object, bnd_object *outer, const char *name);
// Gives the object an outer, and the name of `original`.
bool place_set_like(bnd_object *object, bnd_object *outer, const bnd_object *original);
// The same for two objects that are being made together. `copy` has FLAG_HAS_OUTER already. Needs
// LOCK_PLACES.
bool place_copy(bnd_object *copy, bnd_object *outer, const struct place *original);
// Frees the tables if they are empty. This and the next need the world stopped.
void places_trim(void);
void place_release(struct place *place);
// Visits the object, then what it contains that is not gone, each before its own contents, until
// `visit` returns false. Holds LOCK_PLACES meanwhile.
bool place_tree_visit(bnd_object *top, bool (*visit)(bnd_object *object, void *context),
                      void *context);

static inline struct place *place_of(const bnd_object *object) {
    return (struct place *)cell_read(object, COLUMN_PLACE);
}

static inline bnd_object *place_outer(const bnd_object *object) {
    const struct place *place = place_of(object);
    const struct place *outer = place ? load_acquire(&place->outer) : NULL;
    return outer ? outer->object : NULL;
}
