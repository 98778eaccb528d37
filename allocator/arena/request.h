// What arenas, pools and regions do alike with a request.
#pragma once

#include "allocator/base.h"

#include <binned/arena.h>
#include <errno.h>

INLINE void *request_refuse(int cause) {
    errno = cause;
    return NULL;
}

// No machine has this much, and sums of such numbers could wrap.
INLINE bool request_is_absurd(size_t size, size_t alignment) {
    return max_size(size, alignment) >= BND_PRIVATE_BUMP_LIMIT;
}

// The power of two that serves for an alignment. `least` is one, above 1.
INLINE size_t request_alignment(size_t alignment, size_t least) {
    return (size_t)2 << highest_bit(max_size(alignment, least) - 1);
}
