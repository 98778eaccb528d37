// The steps of creating one object.
#pragma once

#include "objects/object.h"

// Takes a slot and zeroes it. The object is unconstructed and unfinished, and has `flags` too.
bnd_object *object_allocate(struct type *type, size_t tail, uint16_t flags);
// Fills the declared fields from an instance of the same class or an ancestor, then runs the copy
// hooks.
bool object_fill(bnd_object *object, const bnd_object *from, struct copier *copier);
// Kills an object whose creation failed, and what it contains. Keeps errno, and returns NULL.
void *object_abandon(bnd_object *object);
