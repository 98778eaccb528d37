// Little address space, few mappings.
#include "probe.h"

#include <sys/mman.h>

// Argument of these three: the limit that the test has set with ulimit.
// In the later steps there is no room for both the old block and the new.
PROBE(grow_to_limit) {
    size_t step = number(arguments[0]) / 16;
    char *block = NULL;
    for (size_t size = step; size <= 12 * step; size += step) {
        block = realloc(block, size);
        CHECK(block && (size == step || block[size - step - 1] == 'g'));
        block[size - 1] = 'g';
    }
}

PROBE(fill_limit) {
    size_t most = number(arguments[0]) / 4 * 3;
    static const size_t block_sizes[] = {256, 100000};
    EACH(size, block_sizes) {
        errno = 0;
        struct chain chain = chain_allocate(*size, 2 * most);
        CHECK(chain.bytes >= most && chain.bytes < 2 * most && errno == ENOMEM);
        chain_free(chain);
        free(block_filled(most, 'b'));
    }
    probe_grow_to_limit(arguments);
}

// Thread stacks, libraries and the program's own mappings come out of the same limit.
PROBE(map_after_burst) {
    size_t limit = number(arguments[0]);
    chain_free(chain_allocate(5000, limit));
    CHECK(mmap(NULL, limit / 2, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED);
}

#define ADDRESS_END ((uintptr_t)1 << 39)

// Takes every address from ADDRESS_END up, as the kernel hands out the highest first.
EARLY_PROBE(narrow_addresses) {
    for (size_t size = (size_t)1 << 47; size >= (size_t)getpagesize();) {
        char *start = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (start == MAP_FAILED) {
            size /= 2;
        } else if ((uintptr_t)start < ADDRESS_END) {
            munmap(start, size);
            size /= 2;
        }
    }
    // The kernel gives out the addresses just below the stack only when asked for them.
    const size_t step = 64 * MIB;
    uintptr_t below_stack = ((uintptr_t)&step / step - 1) * step;
    while (mmap((void *)(below_stack -= step), step, PROT_NONE,
                MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0) != MAP_FAILED) {
    }
}

PROBE(narrow_addresses) {
    heap_exercise();
    EACH(size, sizes) {
        CHECK(block_filled(*size, 'n'));
    }
    CHECK((uintptr_t)block_filled(100 * MIB, 'n') < ADDRESS_END);
    // Half of all addresses are still there for the program, in one piece.
    CHECK(mmap(NULL, ADDRESS_END / 2, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED);
}

static size_t mapping_count(void) {
    FILE *maps = fopen("/proc/self/maps", "r");
    CHECK(maps);
    size_t lines = 0;
    for (int letter; (letter = getc(maps)) != EOF;) {
        lines += letter == '\n';
    }
    fclose(maps);
    return lines;
}

// Argument: the size. The blocks are never touched, so they take addresses only.
PROBE(every_other_big_block) {
    enum { BLOCKS = 30000, DEFAULT_MAX_MAP_COUNT = 65530 };
    static void *blocks[BLOCKS];
    EACH(block, blocks) {
        *block = malloc(number(arguments[0]));
        CHECK(*block);
    }
    for (size_t i = 0; i < BLOCKS; i += 2) {
        free(blocks[i]);
    }
    malloc_trim(0);
    CHECK(mapping_count() < DEFAULT_MAX_MAP_COUNT / 10);
}
