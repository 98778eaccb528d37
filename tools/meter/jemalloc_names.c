// jemalloc's own calls, which programs mix with malloc and free.
#include "meter.h"

#include <malloc.h>
#include <stdlib.h>
#include <string.h>

METER_API void *mallocx(size_t size, int flags);
METER_API void *rallocx(void *block, size_t size, int flags);
METER_API size_t xallocx(void *block, size_t size, size_t extra, int flags);
METER_API void dallocx(void *block, int flags);
METER_API void sdallocx(void *block, size_t size, int flags);

// Some programs call these whenever they are defined, so they must work without jemalloc too.
enum { FLAG_ALIGNMENT_SHIFT = 0x3f, FLAG_ZERO = 0x40 };

void *mallocx(size_t size, int flags) {
    __typeof__(&mallocx) next = NEXT(mallocx);
    if (next) {
        return ledger_enter(next(size, flags), size);
    }
    int shift = flags & FLAG_ALIGNMENT_SHIFT;
    void *block = shift ? memalign((size_t)1 << shift, size) : malloc(size);
    return block && (flags & FLAG_ZERO) ? memset(block, 0, malloc_usable_size(block)) : block;
}

static void *block_move(void *block, size_t size, int flags) {
    void *moved = mallocx(size, flags);
    if (moved) {
        size_t old_size = malloc_usable_size(block);
        memcpy(moved, block, old_size < size ? old_size : size);
        free(block);
    }
    return moved;
}

void *rallocx(void *block, size_t size, int flags) {
    __typeof__(&rallocx) next = NEXT(rallocx);
    struct note old = ledger_remove(block);
    void *moved = (next ? next : block_move)(block, size, flags);
    if (!moved) {
        ledger_restore(block, old);
    }
    return ledger_enter(moved, size);
}

size_t xallocx(void *block, size_t size, size_t extra, int flags) {
    __typeof__(&xallocx) next = NEXT(xallocx);
    size_t usable = next ? next(block, size, extra, flags) : malloc_usable_size(block);
    if (usable >= size) {
        ledger_enter(block, usable - size < extra ? usable : size + extra);
    }
    return usable;
}

void dallocx(void *block, int flags) {
    __typeof__(&dallocx) next = NEXT(dallocx);
    ledger_remove(block);
    next ? next(block, flags) : next_free(block);
}

void sdallocx(void *block, size_t size, int flags) {
    __typeof__(&sdallocx) next = NEXT(sdallocx);
    ledger_remove(block);
    next ? next(block, size, flags) : next_free(block);
}
