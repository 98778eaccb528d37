// jemalloc's own entry points. A program that is linked to jemalloc mixes them with malloc and
// free, so they must serve the same heap. Arenas and caches that the flags name mean nothing here.
#include "shim.h"

#include <string.h>

#define FLAG_ALIGNMENT_SHIFT_MASK 0x3f
#define FLAG_ZERO 0x40

static size_t alignment_in(int flags) {
    return (size_t)1 << (flags & FLAG_ALIGNMENT_SHIFT_MASK);
}

static void *zero_from(char *block, size_t offset, int flags) {
    if (block && flags & FLAG_ZERO) {
        memset(block + offset, 0, sub_or_zero(heap_usable_size(block), offset));
    }
    return block;
}

static void *allocate(size_t size, int flags) {
    if (flags & FLAG_ZERO && alignment_in(flags) <= MIN_ALIGNMENT) {
        return heap_calloc(1, size);
    }
    return zero_from(heap_aligned_alloc(alignment_in(flags), size), 0, flags);
}

EXPORT(void *, mallocx, size_t size, int flags) {
    return allocate(size, flags);
}

EXPORT(void *, rallocx, void *block, size_t size, int flags) {
    size_t old_size = heap_usable_size(block);
    if (alignment_in(flags) <= MIN_ALIGNMENT) {
        return zero_from(heap_realloc(block, size), min_size(old_size, size), flags);
    }
    void *moved = allocate(size, flags);
    if (moved) {
        memcpy(moved, block, min_size(old_size, size));
        heap_free_inline(block);
    }
    return moved;
}

// Also serves as xallocx, which may always decline to resize by returning the present size.
EXPORT(size_t, sallocx, const void *block, int flags) {
    (void)flags;
    return heap_usable_size(block);
}

EXPORT(size_t, nallocx, size_t size, int flags) {
    return heap_good_size(size, alignment_in(flags));
}

EXPORT(void, dallocx, void *block, int flags) {
    (void)flags;
    heap_free_inline(block);
}

ALIAS(xallocx, sallocx);
ALIAS(sdallocx, dallocx);
