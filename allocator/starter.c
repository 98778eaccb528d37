#include "starter.h"

#include "footprint.h"
#include "misuse.h"
#include "size_class.h"

#include <sys/single_threaded.h>

#define AREA_SIZE (32 * KIB)
// Mixed with the address, so that no data is taken for a header.
#define MARK_LIVE 0x6c6976655f626e64
#define MARK_FREED 0x667265655f626e64

struct header {
    _Atomic uintptr_t mark;
    size_t size_class;
};
_Static_assert(sizeof(struct header) == MIN_ALIGNMENT, "blocks stay aligned");

LARGE _Alignas(MIN_ALIGNMENT) char starter_area[AREA_SIZE];
static size_t used; // changes only while there is one thread
_Atomic size_t starter_bytes_in_use;
static _Atomic bool closed;

static struct header *header_of(const void *block) {
    return (struct header *)block - 1;
}

void *starter_allocate(size_t size_class) {
    size_t size = size_class_size(size_class);
    if (relaxed_load(&closed) || !__libc_single_threaded ||
        used + sizeof(struct header) + size > AREA_SIZE) {
        return NULL;
    }
    void *block = starter_area + used + sizeof(struct header);
    used += sizeof(struct header) + size;
    relaxed_store(&header_of(block)->mark, (uintptr_t)block ^ MARK_LIVE);
    header_of(block)->size_class = size_class;
    owner_add(&starter_bytes_in_use, size);
    return block;
}

size_t starter_class_of(const void *block) {
    uintptr_t address = (uintptr_t)block;
    size_t offset = address - (uintptr_t)starter_area;
    if (offset >= AREA_SIZE) {
        return CLASS_NONE;
    }
    uintptr_t mark =
        offset && offset % MIN_ALIGNMENT == 0 ? relaxed_load(&header_of(block)->mark) ^ address : 0;
    if (mark == MARK_FREED) {
        misuse_double_free(address);
    }
    if (mark != MARK_LIVE ||
        header_of(block)->size_class - CLASS_FIRST >= CLASS_END - CLASS_FIRST) {
        misuse_inside_block(address);
    }
    return header_of(block)->size_class;
}

void starter_free(void *block) {
    relaxed_store(&header_of(block)->mark, (uintptr_t)block ^ MARK_FREED);
    relaxed_sub(&starter_bytes_in_use, size_class_size(header_of(block)->size_class));
}

size_t starter_charged(void) {
    return relaxed_load(&closed) ? used : 0;
}

void starter_close(void) {
    relaxed_store(&closed, true);
    footprint_charge(used);
}
