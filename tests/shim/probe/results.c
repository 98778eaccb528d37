// What each call returns.
#include "probe.h"

#include <sys/mman.h>
#include <sys/sysinfo.h>

enum { MINIMUM_ALIGNMENT = 16 };

#define FAILS_WITH(error, call) (errno = 0, !(call) && errno == (error))

static int compare_addresses(const void *left, const void *right) {
    uintptr_t first = *(const uintptr_t *)left, second = *(const uintptr_t *)right;
    return (first > second) - (first < second);
}

PROBE(blocks_are_unique_and_aligned) {
    enum { ROUNDS = 4, SMALL_SIZES = 600, WAYS = 3 };
    static void *blocks[ROUNDS * (SMALL_SIZES + SIZE_COUNT) * WAYS];
    for (size_t i = 0; i < COUNT(blocks); i += WAYS) {
        size_t step = i / WAYS / ROUNDS;
        size_t size = step < SMALL_SIZES ? step : sizes[step - SMALL_SIZES];
        blocks[i] = malloc(size);
        blocks[i + 1] = calloc(size, 1);
        blocks[i + 2] = realloc(NULL, size);
    }
    qsort(blocks, COUNT(blocks), sizeof blocks[0], compare_addresses);
    uintptr_t end = 0;
    EACH(block, blocks) {
        CHECK(is_aligned(*block, MINIMUM_ALIGNMENT));
        CHECK((uintptr_t)*block >= end);
        end = (uintptr_t)*block + (malloc_usable_size(*block) ?: 1);
    }
}

PROBE(realloc_to_zero) {
    void *empty = realloc(NULL, 0);
    CHECK(empty);
    free(empty);
    EACH(size, sizes) {
        free(malloc(*size));
        size_t before = bytes_in_use();
        CHECK(realloc(malloc(*size), 0) == NULL);
        CHECK(bytes_in_use() <= before);
    }
}

PROBE(realloc_keeps_contents) {
    EACH(from, sizes) {
        EACH(to, sizes) {
            void *block = realloc(block_filled(*from, 'r'), *to ?: 1);
            CHECK(is_aligned(block, MINIMUM_ALIGNMENT) && malloc_usable_size(block) >= *to);
            CHECK(block_holds(block, *from < *to ? *from : *to, 'r'));
            free(block);
        }
    }
}

static void check_refused(size_t size) {
    void *output = NULL;
    CHECK(FAILS_WITH(ENOMEM, malloc(size)));
    CHECK(FAILS_WITH(ENOMEM, calloc(1, size)));
    CHECK(FAILS_WITH(ENOMEM, realloc(NULL, size)));
    CHECK(FAILS_WITH(ENOMEM, memalign(MIB, size)));
    CHECK(FAILS_WITH(ENOMEM, aligned_alloc(64, size)));
    CHECK(FAILS_WITH(ENOMEM, valloc(size)));
    CHECK(FAILS_WITH(ENOMEM, pvalloc(size)));
    CHECK(posix_memalign(&output, 64, size) == ENOMEM);
    EACH(old_size, sizes) {
        void *block = block_filled(*old_size, 'k');
        CHECK(FAILS_WITH(ENOMEM, realloc(opaque_pointer(block), size)));
        CHECK(block_holds(block, *old_size, 'k') && malloc_usable_size(block) >= *old_size);
        free(block);
    }
}

PROBE(impossible_sizes) {
    static const size_t impossible[] = {SIZE_MAX, SIZE_MAX - 15, SIZE_MAX - 64 * KIB,
                                        (size_t)PTRDIFF_MAX + 1, PTRDIFF_MAX};
    EACH(size, impossible) {
        check_refused(opaque(*size));
    }
    // The products wrap round to 0 and to 2.
    CHECK(FAILS_WITH(ENOMEM, calloc(opaque(4 * GIB), 4 * GIB)));
    CHECK(FAILS_WITH(ENOMEM, calloc(opaque(SIZE_MAX / 2 + 2), 2)));
    CHECK(FAILS_WITH(ENOMEM, reallocarray(NULL, opaque(SIZE_MAX / 2 + 2), 2)));
}

PROBE(sizes_that_the_kernel_refuses) {
    struct sysinfo machine;
    CHECK(sysinfo(&machine) == 0);
    size_t too_much = 2 * (machine.totalram + machine.totalswap) * machine.mem_unit;
    if (mmap(NULL, too_much, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED) {
        exit(STATUS_SKIPPED); // vm.overcommit_memory is 1
    }
    check_refused(too_much);
    check_refused(100 * KIB * GIB);
}

static void check_aligned(void *block, size_t alignment, size_t size) {
    CHECK(is_aligned(block, alignment) && is_aligned(block, MINIMUM_ALIGNMENT));
    CHECK(malloc_usable_size(block) >= size);
    if (size) {
        char *bytes = block;
        bytes[0] = bytes[size - 1] = 'a';
        block = realloc(block, size + 1);
        CHECK(block_holds(block, 1, 'a') && block_holds((char *)block + size - 1, 1, 'a'));
    }
    free(block);
}

PROBE(alignments) {
    for (size_t alignment = 1; alignment <= 2 * GIB; alignment *= 2) {
        EACH(size, sizes) {
            // Both are held at once, since the first block of a pool is aligned by luck.
            void *first = memalign(alignment, *size), *second = aligned_alloc(alignment, *size);
            CHECK(first != second);
            check_aligned(first, alignment, *size);
            check_aligned(second, alignment, *size);
        }
    }
}

// glibc 2.36 rounds up to a power of two, and gives EINVAL if there is none.
PROBE(odd_alignments) {
    static const struct {
        size_t asked, given;
    } odd[] = {{0, 16},     {3, 16},         {24, 32},          {48, 64},
               {1000, KIB}, {4097, 8 * KIB}, {3 * MIB, 4 * MIB}};
    void *(*const functions[])(size_t, size_t) = {memalign, aligned_alloc};
    EACH(allocate, functions) {
        EACH(alignment, odd) {
            EACH(size, sizes) {
                CHECK(is_aligned((*allocate)(opaque(alignment->asked), *size), alignment->given));
            }
        }
        CHECK(FAILS_WITH(EINVAL, (*allocate)(opaque(SIZE_MAX / 2 + 2), 1)));
        CHECK(FAILS_WITH(ENOMEM, (*allocate)(opaque(SIZE_MAX / 2 + 1), 1)));
    }
}

PROBE(posix_memalign_rules) {
    static const size_t invalid[] = {0, 1, 2, 4, 12, 24, 4097, 3 * MIB, SIZE_MAX};
    void *const untouched = &arguments;
    void *output = untouched;
    EACH(alignment, invalid) {
        CHECK(posix_memalign(&output, opaque(*alignment), 100) == EINVAL && output == untouched);
    }
    CHECK(posix_memalign(&output, 64, opaque(SIZE_MAX)) == ENOMEM && output == untouched);
    for (size_t alignment = sizeof(void *); alignment <= 4 * MIB; alignment *= 2) {
        EACH(size, sizes) {
            CHECK(posix_memalign(&output, alignment, *size) == 0);
            CHECK(is_aligned(output, alignment) && malloc_usable_size(output) >= *size);
        }
    }
}

static void check_usable_size(size_t size, size_t alignment) {
    char *neighbours[3];
    size_t usable[COUNT(neighbours)];
    for (int i = 0; i < (int)COUNT(neighbours); i++) {
        neighbours[i] = alignment ? memalign(alignment, size) : malloc(size);
        usable[i] = malloc_usable_size(neighbours[i]);
        CHECK(neighbours[i] && usable[i] >= size);
        memset(neighbours[i], 'a' + i, usable[i]);
    }
    for (int i = 0; i < (int)COUNT(neighbours); i++) {
        CHECK(realloc(opaque_pointer(neighbours[i]), usable[i]) == neighbours[i]);
        CHECK(block_holds(neighbours[i], usable[i], 'a' + i));
        free(neighbours[i]);
    }
}

PROBE(usable_size) {
    CHECK(malloc_usable_size(NULL) == 0);
    for (size_t size = 0; size < MIB; size += 1 + size / 16) {
        check_usable_size(size, 0);
        check_usable_size(size, 256);
    }
    check_usable_size(40 * MIB + 1, 0);
}
