// The allocator, under its own names and the shim's.
#include "scenario.h"

#include <malloc.h>
#include <string.h>

void *mallocx(size_t size, int flags);
void *rallocx(void *block, size_t size, int flags);
void dallocx(void *block, int flags);

struct names {
    void *(*allocate)(size_t size);
    void *(*clear)(size_t count, size_t size);
    void *(*resize)(void *block, size_t size);
    void (*release)(void *block);
};

static bool grow(const struct names *names, char **block, size_t size) {
    char *grown = names->resize(*block, size);
    CHECK(!*block || *(grown ? grown : *block) == 1);
    *block = grown ? grown : *block;
    return grown;
}

// Makes each kind of system call that the allocator has.
static void names_use(const struct names *names) {
    char *block = NULL;
    for (size_t size = 64; size <= 128 * MIB; size *= 8) {
        INSIST(grow(names, &block, size));
        char *zeroed;
        INSIST(zeroed = names->clear(size, 1));
        CHECK(!zeroed[0] && !zeroed[size / 2] && !zeroed[size - 1]);
        *block = zeroed[0] = zeroed[size / 2] = zeroed[size - 1] = 1;
        names->release(zeroed);
    }
    // Too big for the room behind it, so it moves.
    INSIST(grow(names, &block, 4100 * MIB));
    CHECK(grow(names, &block, 40 * MIB));
    void *small[200];
    for (size_t index = 0; index < COUNT(small); index++) {
        INSIST(small[index] = names->allocate(4096));
    }
    errno = EDOM;
    for (size_t index = 0; index < COUNT(small); index++) {
        names->release(small[index]);
    }
    names->release(block);
    CHECK(errno == EDOM);
    bnd_trim();
}

SCENARIO(own_names) {
    names_use(&(struct names){bnd_malloc, bnd_calloc, bnd_realloc, bnd_free});
}

SCENARIO(glibc_names) {
    names_use(&(struct names){malloc, calloc, realloc, free});
}

static void *by_posix_memalign(size_t alignment, size_t size) {
    void *block = NULL;
    errno = posix_memalign(&block, alignment, size);
    return block;
}

SCENARIO(other_names) {
    void *(*const aligners[])(size_t, size_t) = {bnd_aligned_alloc, aligned_alloc, memalign,
                                                 by_posix_memalign};
    // Each is too big for what the heap has mapped.
    const size_t size = 40 * MIB;
    void *blocks[COUNT(aligners) + 3];
    void **next = blocks;
    for (size_t index = 0; index < COUNT(aligners); index++, next++) {
        size_t alignment = 64 * KIB << 4 * index;
        INSIST(*next = aligners[index](alignment, size));
        CHECK((uintptr_t)*next % alignment == 0);
    }
    INSIST(next[0] = valloc(size));
    INSIST(next[1] = pvalloc(size));
    char *block;
    INSIST(block = mallocx(size, 0));
    *block = 1;
    INSIST(next[2] = rallocx(block, 2 * size, 0));
    CHECK(*(char *)next[2] == 1);
    for (size_t index = 0; index < COUNT(blocks); index++) {
        dallocx(blocks[index], 0);
    }
    malloc_trim(0);
}

SCENARIO(cxx) {
    faults_pause();
    static void *plugin;
    plugin = plugin ? plugin : library_open(BUILD_DIR "/tests/faults-plugin.so", 0);
    bool (*new_and_keep)(int form, size_t size) = library_symbol(plugin, "new_and_keep");
    void (*delete_all)(void) = library_symbol(plugin, "delete_all");
    faults_resume();
    // Small ones use the heap up, and so leave nothing for throwing either.
    for (size_t bytes = 0; bytes < 3 * MIB; bytes += 2 * KIB) {
        INSIST(new_and_keep(0, 2 * KIB));
    }
    for (int form = 0; form < 4; form++) {
        INSIST(new_and_keep(form, 40 * MIB));
    }
    delete_all();
    // The first failure leaves a few of the loader's blocks, so every run has one.
    faults_pause();
    CHECK(!new_and_keep(0, PTRDIFF_MAX));
}
