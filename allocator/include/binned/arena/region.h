// Direct virtual memory, for buffers that grow without moving. Include <binned/arena.h> instead.
#ifndef BND_ARENA_REGION_H
#define BND_ARENA_REGION_H

#include <binned/macros.h>
#include <binned/malloc.h>

#ifdef __cplusplus
extern "C" {
#endif

// Read these members; never write them.
typedef struct bnd_region {
    void *base;
    size_t size;       // the bytes reserved: whole pages
    size_t committed;  // the bytes of those that count in the statistics and the limit
    size_t page_size;  // the kernel's
    size_t bnd_prefix; // private: all below this offset is committed
} bnd_region;

// Takes addresses but no memory; touching them faults. An alignment of 0 means a page's, and one
// that is not a power of two is rounded up. Returns NULL with ENOMEM, or EINVAL for a size of 0.
BND_API bnd_region *bnd_region_reserve(size_t size, size_t alignment);
// Makes usable every page that the range touches, and returns base + offset. New pages are zero and
// the others keep their contents. Returns NULL with ENOMEM if memory runs out or the range passes
// the region's end.
BND_PRIVATE_INLINE void *bnd_region_commit(bnd_region *region, size_t offset, size_t size);
// Gives back the pages that lie wholly inside the range. Returns false with EINVAL if the range
// passes the region's end, or with ENOMEM if the kernel cannot split the mapping.
BND_API bool bnd_region_decommit(bnd_region *region, size_t offset, size_t size);
// Gives back the memory and the addresses. Ignores NULL.
BND_API void bnd_region_release(bnd_region *region);

// The rest is private.

BND_API void *bnd_private_region_commit(bnd_region *region, size_t offset, size_t size);

BND_PRIVATE_INLINE void *bnd_region_commit(bnd_region *region, size_t offset, size_t size) {
    return BND_PRIVATE_LIKELY(offset <= region->bnd_prefix && size <= region->bnd_prefix - offset)
               ? (char *)region->base + offset
               : bnd_private_region_commit(region, offset, size);
}

#ifdef __cplusplus
}
#endif

#endif
