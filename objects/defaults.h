// Building class default objects.
#pragma once

#include "objects/type.h"

// Sets type->defaults. After a failure that is NULL, or an object that has been killed.
bool defaults_build(struct type *type, const struct type *parent);
