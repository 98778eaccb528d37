// Creating an object, and all that it contains, from a template.
#pragma once

#include "objects/object.h"

// `from` is an instance of `type`. With BND_DEFAULT_OBJECT among the `flags` and no outer, the
// result becomes the type's default object instead: `from` is then the parent's, and the object is
// left unfinished, without its own class's constructor run.
bnd_object *copy_create(struct type *type, const bnd_object *from, const bnd_new_options *options,
                        uint16_t flags);
