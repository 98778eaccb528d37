// The environment in which the program runs on one allocator.
#pragma once

#include "comparison.h"

// This process's, then the comparison's variables, then the allocator's. LD_PRELOAD gains `meter`,
// which may be NULL, at its start and `library` at its end.
char **environment_new(const struct comparison *comparison, const struct allocator *allocator,
                       const char *meter, const char *library);
// Adds "NAME=VALUE", in place of any earlier value.
void environment_set(char ***environment, const char *assignment);
void environment_free(char **environment);
