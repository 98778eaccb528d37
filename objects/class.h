// Class handles: their names and declarations. These work before a class is first used.
#pragma once

#include "objects/base.h"

// The BND_CLASS of this class, or of its nearest ancestor that has one.
const bnd_struct *class_declaration(const bnd_class *cls);
// Forgets the names of the classes that are defined within these addresses.
void classes_unlist_between(uintptr_t start, uintptr_t end);

static inline const bnd_struct *declaration_parent(const bnd_struct *declaration) {
    return declaration->parent ? class_declaration(declaration->parent) : NULL;
}
