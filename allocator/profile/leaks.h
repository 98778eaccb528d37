// The last snapshot, without the blocks that the C and C++ runtimes keep for themselves.
#pragma once

#include "sites.h"

// Returns 0 or an error number. The C library is of little use afterwards.
int leaks_write(void);
bool leaks_belong_to_runtime(const struct stack *stack);
// Whether the fork that this thread is making is the one behind leaks_write.
bool leaks_is_forking(void);
