// What the kernel and the statistics say about memory.
#pragma once

#include "allocator/base.h"

bnd_stats stats_now(void);
// A figure of /proc/self/smaps_rollup, such as "Anonymous", in bytes.
size_t kernel_bytes(const char *label);
// How much of a range is in RAM.
size_t resident_bytes(const void *start, size_t size);
// What RLIMIT_DATA limits.
size_t data_bytes(void);
size_t thread_count(void);
// A table of blocks that are written all over. The table itself is not on the heap.
void **blocks_make(size_t count, size_t size);
// Frees them, but for every `survivor_step`th if that is not 0.
void blocks_free(void **blocks, size_t count, size_t survivor_step);
