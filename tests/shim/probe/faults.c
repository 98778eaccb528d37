// Misuse of free, which must stop the program, and pointers of other allocators, which must not.
#include "probe.h"
#include "tests/shim/fixtures/fixtures.h"

#include <fcntl.h>

// Tells the test which address the report must name.
static void *announce(void *address) {
    dprintf(STDOUT_FILENO, "address %p\n", address);
    return opaque_pointer(address);
}

static void *free_block(void *block) {
    free(block);
    return NULL;
}

// Arguments: the size, and what happens between the two frees.
PROBE(double_free) {
    size_t size = number(arguments[0]);
    const char *between = arguments[1];
    size_t other_size = size < sizeof(void *) ? sizeof(void *) : size;
    size_t other_bytes = equal(between, "one_free")     ? 1
                         : equal(between, "many_frees") ? 4 * MIB
                                                        : 0;
    // Keeps the pool in use, where "many_frees" lets it go.
    void *neighbour = other_bytes > 1 ? NULL : malloc(size);
    void *block = malloc(size), *again = announce(block);
    struct chain others = chain_allocate(other_size, other_bytes);
    if (equal(between, "thread_exit")) {
        thread_join(thread_start(free_block, block));
    } else {
        free(block);
    }
    chain_free(others);
    if (equal(between, "trim")) {
        malloc_trim(0);
    }
    free(again);
    dprintf(STDOUT_FILENO, "went on, beside %p\n", neighbour);
}

// Arguments: the size and the offset.
PROBE(free_inside) {
    char *block = block_filled(number(arguments[0]), 0);
    free(announce(block + number(arguments[1])));
}

// Blocks that are never written hold whatever marked them, or their pool's last blocks, as free.
PROBE(no_false_double_free) {
    static void *blocks[3000];
    for (size_t round = 0; round < 40; round++) {
        size_t size = (size_t)16 << round / 2 % 11;
        EACH(block, blocks) {
            free(malloc(size));
            CHECK((*block = malloc(size)));
        }
        EACH(block, blocks) {
            free(*block);
        }
    }
}

// The plugin's malloc is glibc's, whatever is preloaded.
PROBE(foreign_blocks) {
    void *plugin = library_open(arguments[0], RTLD_DEEPBIND);
    void *(*foreign_malloc)(size_t) = LIBRARY_SYMBOL(plugin, plugin_malloc);
    size_t (*foreign_bytes)(void) = LIBRARY_SYMBOL(plugin, plugin_bytes_in_use);
    EACH(size, sizes) {
        // The kernel likes to give the plugin the addresses that this block has just left.
        free(malloc(*size + MIB));
        size_t before = foreign_bytes();
        void *block = memset(foreign_malloc(*size), 'p', *size);
        CHECK(malloc_usable_size(block) >= *size);
        block = realloc(block, *size + 5000);
        CHECK(block_holds(block, *size, 'p'));
        errno = EDOM;
        free(block);
        CHECK(errno == EDOM);
        enum { GLIBC_CACHE = 4 * KIB };
        CHECK(foreign_bytes() < before + GLIBC_CACHE);
    }
}

PROBE(free_garbage) {
    _Alignas(16) char garbage[64] = "";
    free(announce(garbage + 32));
}

PROBE(next_allocator) {
    struct next_allocator *next = LIBRARY_SYMBOL(RTLD_DEFAULT, next_allocator);
    next->on_call = heap_exercise;
    CHECK(malloc_usable_size(next->block) == sizeof next->block);
    CHECK(realloc(opaque_pointer(next->block), 1) == next->block);
    free(opaque_pointer(next->block));
    CHECK(next->calls == 3);
}

// Arguments: how descriptor 2 is reused, and whether a fault follows.
PROBE(reuse_stderr) {
    heap_exercise();
    bool close_all = equal(arguments[0], "closefrom");
    if (close_all) {
        closefrom(STDERR_FILENO);
    } else {
        close(STDERR_FILENO);
    }
    CHECK(open("data", O_WRONLY | O_CREAT | O_TRUNC, 0600) == STDERR_FILENO);
    CHECK(dprintf(STDERR_FILENO, "the program's data") > 0);
    // Also takes over whichever number a private copy of stderr had.
    while (close_all && dup(STDERR_FILENO) >= 0) {
    }
    if (equal(arguments[1], "fault")) {
        void *block = malloc(1), *again = opaque_pointer(block);
        free(block);
        free(again);
    }
}
