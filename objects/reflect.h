// Fields by name.
#pragma once

#include "objects/base.h"

// Writes the path of the field at `address`, such as "slots[2].item". Returns false if no declared
// field is there, which means that a trace hook reported it.
bool field_path_write(const bnd_object *object, const void *address, char *buffer, size_t size);
