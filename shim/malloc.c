// glibc's allocation functions.
#include "shim.h"

#include "allocator/owner.h"
#include "allocator/process.h"

#include <errno.h>

const bool owner_is_shim = true;

EXPORT(void *, malloc, size_t size) {
    return heap_malloc_inline(size);
}

EXPORT(void, free, void *block) {
    heap_free_inline(block);
}

EXPORT(void *, calloc, size_t count, size_t size) {
    return heap_calloc(count, size);
}

EXPORT(void *, realloc, void *block, size_t size) {
    return heap_realloc(block, size);
}

EXPORT(void *, memalign, size_t alignment, size_t size) {
    return heap_aligned_alloc(alignment, size);
}

EXPORT(int, posix_memalign, void **result, size_t alignment, size_t size) {
    if (alignment < sizeof(void *) || alignment & (alignment - 1)) {
        return EINVAL;
    }
    void *block = heap_aligned_alloc(alignment, size);
    if (!block) {
        return ENOMEM;
    }
    *result = block;
    return 0;
}

EXPORT(void *, valloc, size_t size) {
    process_start_heap();
    return heap_aligned_alloc(os_page_size, size);
}

EXPORT(void *, pvalloc, size_t size) {
    process_start_heap();
    return heap_aligned_alloc(os_page_size, max_size(size, align_up(size, os_page_size)));
}

EXPORT(size_t, malloc_usable_size, void *block) {
    return heap_usable_size(block);
}

ALIAS(aligned_alloc, memalign);
// The sizes that these are given stay unread in their registers.
ALIAS(free_sized, free);
ALIAS(free_aligned_sized, free);
ALIAS(cfree, free);
ALIAS(__libc_malloc, malloc);
ALIAS(__libc_free, free);
ALIAS(__libc_calloc, calloc);
ALIAS(__libc_realloc, realloc);
ALIAS(__libc_memalign, memalign);
ALIAS(__libc_valloc, valloc);
ALIAS(__libc_pvalloc, pvalloc);
