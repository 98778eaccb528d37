// dl_iterate_phdr, and so every unwinder, takes a lock of the loader's that fork does not reset. If
// another thread held it then, the child would hang in its first sampled malloc.
#pragma once

#include <stdbool.h>

void loader_lock_find(void);
// In the child of a fork. Returns whether the list of modules may be walked.
bool loader_lock_reset(void);
