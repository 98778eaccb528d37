// Turns --with, --env and --only into the list of allocators to compare.
#pragma once

#include "tools/compare/comparison.h"

enum { LINEUP_LIMIT = 32 };

struct lineup {
    struct allocator allocators[LINEUP_LIMIT];
    size_t count;
};

// Each exits after a mistake. The lineup starts with every known allocator that is installed.
void lineup_start(struct lineup *lineup);
void lineup_add(struct lineup *lineup, const char *with);         // "NAME=LIBRARY"
void lineup_set_variable(struct lineup *lineup, const char *env); // "NAME:VARIABLE=VALUE"
void lineup_keep(struct lineup *lineup, const char *only);        // "NAME,NAME"
// Exits unless this allocator is there.
size_t lineup_require(const struct lineup *lineup, const char *name);
// `count` if it is not there.
size_t lineup_find(const struct lineup *lineup, const char *name);
