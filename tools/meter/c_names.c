// C's ways to allocate. A block leaves the ledger before it is freed, because another thread may
// be given its address at once.
#include "meter.h"

#include <errno.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>

METER_API void *malloc(size_t size) {
    return ledger_enter(NEXT(malloc)(size), size);
}

METER_API void *calloc(size_t count, size_t size) {
    return ledger_enter(NEXT(calloc)(count, size), count * size);
}

METER_API void *aligned_alloc(size_t alignment, size_t size) {
    return ledger_enter(NEXT(aligned_alloc)(alignment, size), size);
}

METER_API void *memalign(size_t alignment, size_t size) {
    return ledger_enter(NEXT(memalign)(alignment, size), size);
}

METER_API void *valloc(size_t size) {
    return ledger_enter(NEXT(valloc)(size), size);
}

METER_API void *pvalloc(size_t size) {
    return ledger_enter(NEXT(pvalloc)(size), size);
}

METER_API int posix_memalign(void **block, size_t alignment, size_t size) {
    int error = NEXT(posix_memalign)(block, alignment, size);
    if (!error) {
        ledger_enter(*block, size);
    }
    return error;
}

METER_API void *realloc(void *block, size_t size) {
    struct note old = ledger_remove(block);
    void *moved = NEXT(realloc)(block, size);
    if (!moved && size) {
        ledger_restore(block, old);
    }
    return ledger_enter(moved, size);
}

METER_API void free(void *block) {
    ledger_remove(block);
    next_free(block);
}

// glibc builds these three on malloc and realloc, but mimalloc has its own.
METER_API void *reallocarray(void *block, size_t count, size_t size) {
    size_t bytes = 0;
    if (__builtin_mul_overflow(count, size, &bytes)) {
        errno = ENOMEM;
        return NULL;
    }
    return realloc(block, bytes);
}

METER_API char *strdup(const char *text) {
    return ledger_enter(NEXT(strdup)(text), strlen(text) + 1);
}

METER_API char *strndup(const char *text, size_t limit) {
    return ledger_enter(NEXT(strndup)(text, limit), strnlen(text, limit) + 1);
}

METER_API void free_sized(void *block, size_t size);
void free_sized(void *block, size_t size) {
    (void)size;
    free(block);
}

METER_API void free_aligned_sized(void *block, size_t alignment, size_t size);
void free_aligned_sized(void *block, size_t alignment, size_t size) {
    (void)alignment, (void)size;
    free(block);
}
