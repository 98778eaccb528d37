// The heap's place in the life of the process. Only the copy that owns the heap runs these.
#pragma once

#include "base.h"

// Safe at any time, from the loader too: it calls nothing that allocates.
void process_start_heap(void);
// Other libraries' constructors run before this one's. If a profile is asked for, the first of them
// to allocate starts it.
void process_look_ahead(void);
// What must wait until libc is ready: fork handlers, and what the options ask for.
void process_install(void);
bool process_set_option(const char *name, const char *value);
const _Atomic size_t *process_find_option(const char *name);
