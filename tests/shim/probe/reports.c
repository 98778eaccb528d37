// The calls that describe and tune the heap.
#include "probe.h"

#pragma GCC diagnostic ignored "-Wdeprecated-declarations" // mallinfo

enum { HELD = 48 * MIB, SMALL = 1000, LARGE = 200000 };

static bool is_about_held(size_t bytes) {
    return bytes >= HELD && bytes < HELD + HELD / 4;
}

PROBE(mallinfo_figures) {
    static const size_t block_sizes[] = {SMALL, LARGE, HELD};
    EACH(size, block_sizes) {
        struct chain chain = chain_allocate(*size, HELD);
        struct mallinfo2 info = mallinfo2();
        struct mallinfo old = mallinfo();
        CHECK(is_about_held(info.uordblks + info.hblkhd));
        CHECK(info.arena == info.uordblks + info.fordblks);
        CHECK((size_t)old.uordblks == info.uordblks && (size_t)old.hblkhd == info.hblkhd);
        CHECK((size_t)old.arena == info.arena && (size_t)old.fordblks == info.fordblks);
        chain_free(chain);
        CHECK(bytes_in_use() < MIB);
    }
}

// The test reads what these two print.
PROBE(malloc_stats_text) {
    chain_allocate(SMALL, number(arguments[0]));
    malloc_stats();
}

PROBE(malloc_info_text) {
    chain_allocate(SMALL, number(arguments[0]));
    CHECK(malloc_info(1, stderr) != 0);
    // This stream allocates as it is written to.
    char *text = NULL;
    size_t length = 0;
    FILE *stream = open_memstream(&text, &length);
    CHECK(malloc_info(0, stream) == 0 && fclose(stream) == 0);
    fputs(text, stderr);
}

// One block in every 128 KiB survives, so that few pools are left empty.
PROBE(trim) {
    size_t size = number(arguments[0]), page = (size_t)getpagesize();
    size_t before = resident_bytes(), pinned = 0, index = 0;
    struct chain chain = chain_allocate(size, HELD), survivors = {0};
    while (chain.first) {
        void **block = chain.first;
        chain.first = *block;
        if (index++ % (128 * KIB / size + 2) == 0) {
            pinned += (((uintptr_t)block + size - 1) / page - (uintptr_t)block / page + 1) * page;
            *block = survivors.first;
            survivors.first = block;
        } else {
            free(block);
        }
    }
    size_t untrimmed = resident_bytes();
    int released = malloc_trim(0);
    size_t trimmed = resident_bytes();
    enum { METADATA = HELD / 32 };
    CHECK(trimmed <= before + pinned + METADATA);
    CHECK(released == 1 || trimmed + MIB > untrimmed);
    for (void **block = survivors.first; block; block = *block) {
        CHECK(block_holds(block + 1, size - sizeof *block, 'c'));
    }
}

PROBE(mallopt_accepts) {
    static const int parameters[] = {M_MXFAST,   M_TRIM_THRESHOLD, M_TOP_PAD,    M_MMAP_THRESHOLD,
                                     M_MMAP_MAX, M_CHECK_ACTION,   M_ARENA_TEST, M_ARENA_MAX,
                                     M_PERTURB,  M_GRAIN,          12345};
    EACH(parameter, parameters) {
        CHECK(mallopt(*parameter, 1) == 1 && mallopt(*parameter, 0) == 1);
        heap_exercise();
    }
}

static size_t resident_after_burst(int threshold) {
    CHECK(mallopt(M_TRIM_THRESHOLD, threshold) == 1);
    malloc_trim(0); // or this burst would count as the last one's memory wanted back
    chain_free(chain_allocate(20000, HELD));
    return resident_bytes();
}

PROBE(mallopt_trim_threshold) {
    CHECK(resident_after_burst(GIB) >= HELD);
    CHECK(resident_after_burst(0) < HELD / 8);
    CHECK(resident_after_burst(-1) >= HELD); // the documented way to turn trimming off
}
