// The operations of this copy's heap, past the fast paths in cache.h.
#pragma once

#include "cache.h"

void *heap_malloc(size_t size);
void *heap_calloc(size_t count, size_t size);
void *heap_realloc(void *block, size_t size);
void *heap_aligned_alloc(size_t alignment, size_t size);
void heap_free(void *block);
size_t heap_usable_size(const void *block);
// 0 if no block can be that big. `alignment` is a power of two.
size_t heap_good_size(size_t size, size_t alignment);
size_t heap_trim(void);

INLINE void *heap_malloc_inline(size_t size) {
    void *block = cache_try_malloc(size);
    return likely(block) ? block : heap_malloc(size);
}

INLINE void heap_free_inline(void *block) {
    if (unlikely(!cache_try_free(block))) {
        heap_free(block);
    }
}
