// Clearing a page costs a fraction of a fault, but is wasted on a page that the program will not
// touch. What a block held before is the best guess at how much of it will be used again.
#include "clear.h"

#include "os.h"

#include <string.h>

// Below this, the system call alone costs more than clearing.
#define DISCARD_MIN (128 * KIB)
#define SAMPLES 8
// Looking at an untouched page costs a fault too, so a verdict stands for several blocks.
#define VERDICT_BYTES (32 * MIB)

static _Atomic bool blocks_are_sparse;
static _Atomic size_t verdict_bytes_left;

static bool page_is_zero(uintptr_t page) {
    const char *bytes = (const char *)page;
    return !bytes[0] && !memcmp(bytes, bytes + 1, os_page_size - 1);
}

static bool looks_sparse(struct range pages) {
    size_t count = range_size(pages) >> os_page_shift;
    size_t written = 0;
    for (size_t sample = 0; sample < SAMPLES; sample++) {
        // The added term keeps the samples off any regular stride.
        size_t page = (count * sample / SAMPLES + sample) % count;
        written += !page_is_zero(pages.start + (page << os_page_shift));
    }
    return written <= SAMPLES / 4;
}

static bool should_discard(struct range pages) {
    size_t left = relaxed_load(&verdict_bytes_left);
    if (left <= range_size(pages)) {
        relaxed_store(&blocks_are_sparse, looks_sparse(pages));
        left = VERDICT_BYTES + range_size(pages);
    }
    relaxed_store(&verdict_bytes_left, left - range_size(pages));
    return relaxed_load(&blocks_are_sparse);
}

void clear_range(struct range dirty) {
    struct range pages = range_inner(dirty, os_page_size);
    if (range_size(pages) >= DISCARD_MIN && should_discard(pages) && os_discard(pages)) {
        memset((void *)dirty.start, 0, pages.start - dirty.start);
        dirty.start = pages.end;
    }
    memset((void *)dirty.start, 0, range_size(dirty));
}
