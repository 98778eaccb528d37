// A sparse table with a cell for every 8 bytes of address space. It stands apart from the blocks,
// so the allocator sees exactly the requests that it would see without the meter.
#include "meter.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    CELL_SHIFT = 3, // no allocator aligns to less
    LEAF_BITS = 19,
    BRANCH_BITS = 13, // two levels of these complete 48 bits
    BRANCH_SIZE = 1 << BRANCH_BITS,
    LEAF_SIZE = 1 << LEAF_BITS,
    SIZE_BITS = 24,
    SIZE_LONG =
        (1 << SIZE_BITS) - 1, // the size stands in the next two cells, which the block spans
};

struct cell {
    uint32_t size : SIZE_BITS;
    uint32_t generation : 8; // 0 in an empty cell, and in one that continues a long size
};

static void *_Atomic root[BRANCH_SIZE];

static void *node_create(void *_Atomic *slot, size_t bytes) {
    int saved_errno = errno;
    // Not through mmap, which the program may wrap with code that allocates.
    void *node = (void *)syscall(SYS_mmap, NULL, bytes, PROT_READ | PROT_WRITE,
                                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (node == MAP_FAILED) {
        static const char message[] = "binned: no memory left for counting live bytes\n";
        (void)!write(STDERR_FILENO, message, sizeof message - 1);
        abort();
    }
    void *winner = NULL;
    if (!atomic_compare_exchange_strong(slot, &winner, node)) {
        syscall(SYS_munmap, node, bytes);
        node = winner;
    }
    errno = saved_errno;
    return node;
}

static inline void *node_get(void *_Atomic *slot, size_t bytes) {
    void *node = atomic_load_explicit(slot, memory_order_acquire);
    return node ? node : node_create(slot, bytes);
}

static inline struct cell *cell_at(const void *block, size_t offset) {
    uintptr_t index = ((uintptr_t)block >> CELL_SHIFT) + offset;
    void *_Atomic *branch =
        node_get(&root[(index >> (LEAF_BITS + BRANCH_BITS)) % BRANCH_SIZE], sizeof root);
    struct cell *leaf =
        node_get(&branch[(index >> LEAF_BITS) % BRANCH_SIZE], LEAF_SIZE * sizeof(struct cell));
    return &leaf[index % LEAF_SIZE];
}

void shadow_put(const void *block, struct note note) {
    size_t size = note.size;
    if (size >= SIZE_LONG) {
        *cell_at(block, 1) = (struct cell){.size = size & SIZE_LONG};
        *cell_at(block, 2) = (struct cell){.size = (size >> SIZE_BITS) & SIZE_LONG};
        size = SIZE_LONG;
    }
    *cell_at(block, 0) = (struct cell){.size = size & SIZE_LONG, .generation = note.generation};
}

struct note shadow_take(const void *block) {
    struct cell *cell = cell_at(block, 0);
    if (!cell->generation) {
        return (struct note){0};
    }
    struct note note = {.size = cell->size, .generation = cell->generation};
    if (note.size == SIZE_LONG) {
        note.size = cell_at(block, 1)->size | (size_t)cell_at(block, 2)->size << SIZE_BITS;
    }
    *cell = (struct cell){0};
    return note;
}
