#include "store.h"

#include <string.h>

#define SLAB_SIZE MIB
// A profiler that has come this far will likely fill the next slab too.
#define BUSY_SLABS 2

static struct {
    struct lock lock;
    struct range room; // what is left of the newest slab
    size_t slabs;
    void **spares;        // for each shift, a list of tables that were given back
    _Atomic size_t bytes; // mapped
} store;

static void *pages_map(size_t size) {
    size = align_up(size, os_page_size);
    uintptr_t start = os_map(size, os_page_size, 0);
    owner_add(&store.bytes, start ? size : 0);
    return (void *)start;
}

void store_prefault(void *memory, size_t size) {
    os_populate(
        range_inner((struct range){(uintptr_t)memory, (uintptr_t)memory + size}, os_page_size));
}

static void *allocate_locked(size_t size) {
    size = align_up(size, MIN_ALIGNMENT);
    if (size > SLAB_SIZE / 4) {
        return pages_map(size);
    }
    if (range_size(store.room) < size) {
        uintptr_t slab = (uintptr_t)pages_map(SLAB_SIZE);
        if (!slab) {
            return NULL;
        }
        if (++store.slabs > BUSY_SLABS) {
            store_prefault((void *)slab, SLAB_SIZE);
        }
        store.room = (struct range){slab, slab + SLAB_SIZE};
    }
    store.room.start += size;
    return (void *)(store.room.start - size);
}

void *store_allocate(size_t size) {
    lock_acquire(&store.lock);
    void *memory = allocate_locked(size);
    lock_release(&store.lock);
    return memory;
}

const char *store_copy_text(const char *text) {
    size_t size = strlen(text) + 1;
    char *copy = store_allocate(size);
    return copy ? memcpy(copy, text, size) : NULL;
}

void *store_take(unsigned shift) {
    size_t size = (size_t)1 << shift;
    lock_acquire(&store.lock);
    if (!store.spares) {
        store.spares = allocate_locked(WORD_BITS * sizeof *store.spares);
    }
    void **spare = store.spares ? store.spares[shift] : NULL;
    void *fresh = store.spares && !spare ? allocate_locked(size) : NULL;
    if (spare) {
        store.spares[shift] = *spare;
    }
    lock_release(&store.lock);
    return spare ? memset(spare, 0, size) : fresh;
}

void store_give(void *table, unsigned shift) {
    lock_acquire(&store.lock);
    *(void **)table = store.spares[shift];
    store.spares[shift] = table;
    lock_release(&store.lock);
}

size_t store_size(void) {
    return relaxed_load(&store.bytes);
}

void store_visit_locks(lock_visitor *visit) {
    visit(&store.lock);
}
