// Memory for the allocator's own records, in whole cache lines and away from the program's blocks.
#pragma once

#include "lock.h"

#define RECORD_MAX (4 * KIB)

// The contents are undefined. Returns NULL at the limit or when the kernel refuses.
void *record_allocate(size_t shard, size_t size);
void record_free(void *record, size_t size);
// Gives empty pages back to the OS, and returns how many bytes.
size_t record_release(void);
void record_visit_locks(lock_visitor *visit);
