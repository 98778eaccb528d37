// Checks the heap's records against each other and against its totals.
#pragma once

#include <stdio.h>
#include <stdlib.h>

// Usable from any thread, and outside Criterion.
#define REQUIRE(condition)                                                            \
    do {                                                                              \
        if (!(condition)) {                                                           \
            fprintf(stderr, "%s:%d: not true: %s\n", __FILE__, __LINE__, #condition); \
            abort();                                                                  \
        }                                                                             \
    } while (0)

// Aborts at the first inconsistency. No other thread may be in the allocator.
void heap_check(void);

// As contention would. Before any other thread allocates.
void span_shards_open(void);
// A block as a thread of that shard would get it, or NULL. It goes back through span_give.
struct span *span_from_shard(size_t shard, size_t size);
