// What the tests of arenas and of ownership pointers share.
#pragma once

#include "tools/bench/random.h"

#include <binned/malloc.h>
#include <criterion/criterion.h>
#include <errno.h>
#include <string.h>

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)

#define assert_refused(call, cause) cr_assert((errno = 0, !(call) && errno == (cause)), "%s", #call)

static inline size_t heap_in_use(void) {
    bnd_stats stats;
    bnd_stats_get(&stats);
    return stats.in_use;
}
