// Clearing a page costs a small part of a fault, but is wasted on a page that the program will not
// touch. How it used earlier blocks of a size is the best guess at how it will use the next.
#include "clear.h"

#include "footprint.h"
#include "os.h"

#include <string.h>

// Below this, one fault costs about as much as clearing the block.
#define SPARSE_MIN (64 * KIB)
#define SIZE_DOUBLINGS 16
#define SAMPLES 32
#define DENSITY_SCALE 1024U
// About the cost of clearing a page over that of faulting it in and releasing it.
#define SPARSE_BELOW (DENSITY_SCALE / 20)
// A heap that stays below this size is in the processor's caches, and a block of it is cheaper to
// clear than to fault a page or two of.
#define WARM_HEAP_MAX (10 * MIB)
#define WARM_BLOCK_MAX MIB
#define FULL_FROM (DENSITY_SCALE / 8 * 7)
// Looking at an untouched page costs a fault too, so looks get rarer, up to one block in this many.
#define LOOK_INTERVAL_MAX 64U
#define LOOK_INTERVAL_FIRST 16U

// Threads update these without a lock: a lost update only delays a lesson.
static struct usage {
    _Atomic unsigned density; // the share of pages written
    _Atomic unsigned blocks;  // freed so far
} usages[SIZE_DOUBLINGS];
static _Atomic bool last_seen_was_sparse;

static struct usage *usage_of(size_t size) {
    return &usages[min_size(highest_bit(size / SPARSE_MIN), SIZE_DOUBLINGS - 1)];
}

enum span_fill clear_expected_fill(size_t size) {
    if (size < SPARSE_MIN) {
        return FILL_USUAL;
    }
    const struct usage *usage = usage_of(size);
    if (!relaxed_load(&usage->blocks)) {
        return relaxed_load(&last_seen_was_sparse) ? FILL_SPARSE : FILL_USUAL;
    }
    unsigned density = relaxed_load(&usage->density);
    bool is_warm = size < WARM_BLOCK_MAX && relaxed_load(&footprint.peak) < WARM_HEAP_MAX;
    if (density < SPARSE_BELOW && !is_warm) {
        return FILL_SPARSE;
    }
    return density >= FULL_FROM ? FILL_DENSE : FILL_USUAL;
}

static bool page_is_written(uintptr_t page) {
    const char *bytes = (const char *)page;
    return bytes[0] || memcmp(bytes, bytes + 1, os_page_size - 1) != 0;
}

static unsigned density_of(struct range block) {
    // Steps of the golden ratio spread evenly, and fall in with no stride of the program's.
    const uint32_t step = 0x9e3779b9;
    struct range pages = range_inner(block, os_page_size);
    size_t count = range_size(pages) >> os_page_shift;
    size_t samples = min_size(count, SAMPLES);
    unsigned written = 0;
    for (uint32_t sample = 1; sample <= samples; sample++) {
        size_t page = count > SAMPLES ? (uint32_t)(sample * step) * count >> 32 : sample - 1;
        written += page_is_written(pages.start + (page << os_page_shift));
    }
    return samples ? written * DENSITY_SCALE / (unsigned)samples : DENSITY_SCALE;
}

bool clear_observe(struct range block) {
    if (range_size(block) < SPARSE_MIN) {
        return false;
    }
    struct usage *usage = usage_of(range_size(block));
    unsigned seen = relaxed_load(&usage->blocks);
    relaxed_store(&usage->blocks, seen + 1);
    if (seen % (seen < LOOK_INTERVAL_MAX ? LOOK_INTERVAL_FIRST : LOOK_INTERVAL_MAX) == 0) {
        unsigned density = density_of(block);
        unsigned before = relaxed_load(&usage->density);
        // A change of habit is followed at once; the noise of sampling is averaged out.
        bool changed = density > 4 * SPARSE_BELOW || (!density && before > 4 * SPARSE_BELOW);
        relaxed_store(&usage->density, changed ? density : (before + density) / 2);
        relaxed_store(&last_seen_was_sparse, density < FULL_FROM);
    }
    return clear_expected_fill(range_size(block)) == FILL_SPARSE;
}

void clear_range(struct range dirty, bool sparse) {
    struct range pages = range_inner(dirty, os_page_size);
    if (sparse && range_size(pages) >= SPARSE_MIN / 2 && os_discard(pages)) {
        memset((void *)dirty.start, 0, pages.start - dirty.start);
        dirty.start = pages.end;
    }
    memset((void *)dirty.start, 0, range_size(dirty));
}
