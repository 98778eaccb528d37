// Finds a field by its name in constant time: those of one class, and of the structs within it.
#pragma once

#include "objects/base.h"

struct field_index {
    struct field_entry *entries; // an open hash table; NULL while it is empty
    size_t mask;                 // its size less one
    size_t count;
};

// Adds the declaration's fields, inherited and nested ones too. Returns false if memory ran out.
bool field_index_add(struct field_index *index, const bnd_struct *declaration);
// The field that the path starts with, or NULL. Moves `*path` past its name.
const bnd_field *field_index_find(const struct field_index *index, const bnd_struct *declaration,
                                  const char **path);
