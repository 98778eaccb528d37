// The heap is mapped with huge pages forbidden. Advice matters only when a page is faulted in, so
// a huge page that several spans will share is advised, touched and forbidden again: it stays, and
// the kernel's mappings join up. Only big blocks keep their advice, for as long as they live.
#include "huge_pages.h"

#include "footprint.h"
#include "options.h"
#include "span_free.h"

#define HEAP_MIN (6 * MIB)
// Blocks up to this size touch most of their pages whatever the program does with them.
#define ALWAYS_DENSE_MAX (16 * KIB)
#define WITNESSES 4
#define PROBES_PER_WITNESS 2
// Small blocks say nothing about how a far bigger one will be used.
#define WITNESS_REACH 8
#define PROBE_STRIDE (4 * KIB)
// Each advised block can split a mapping in three.
#define ADVISED_LIMIT 4096

static struct range witnesses[WITNESSES];
static size_t witness_count;
static _Atomic size_t advised_count;

bool huge_pages_apply(void) {
    return option_get(OPTION_HUGE_PAGES) && footprint_used() >= HEAP_MIN;
}

void huge_pages_witness(const struct span *block) {
    if (block->size > ALWAYS_DENSE_MAX) {
        witnesses[witness_count++ % WITNESSES] = span_range(block);
    }
}

// Looks at words spread over a block, past its first page. One that is not zero proves that its
// page was written.
static size_t count_written(struct range block, size_t probes) {
    size_t strides = range_size(block) / PROBE_STRIDE;
    size_t written = 0;
    for (size_t probe = 1; probe <= probes; probe++) {
        // Odd, so that a program which touches every second or sixteenth page is not taken as
        // dense.
        size_t stride = (strides * probe / (probes + 1)) | 1;
        written += os_word_is_written(block.start + stride * PROBE_STRIDE);
    }
    return written;
}

// A buffer or a stack of which the program uses a little would grow many times on huge pages, so
// big blocks get them only while the blocks before them are seen to be filled.
static bool blocks_are_dense(size_t size) {
    size_t probes = 0;
    size_t written = 0;
    size_t largest = 0;
    for (size_t index = 0; index < WITNESSES; index++) {
        struct range block = witnesses[index];
        bool released =
            !block.start || !relaxed_load(map_resident(block.start + range_size(block) / 2));
        if (!released) {
            probes += PROBES_PER_WITNESS;
            written += count_written(block, PROBES_PER_WITNESS);
            largest = max_size(largest, range_size(block));
        }
    }
    return size <= largest * WITNESS_REACH && written * 2 >= probes;
}

struct range huge_pages_plan(const struct span *hole, struct range wanted, enum span_use use) {
    struct range none = {0};
    struct range plan = {align_up(wanted.start, HUGE_PAGE_SIZE),
                         min_size(align_up(wanted.end, HUGE_PAGE_SIZE),
                                  align_down(span_range(hole).end, HUGE_PAGE_SIZE))};
    if (!range_size(plan) || !hole->cold || os_page_size != PROBE_STRIDE ||
        !option_get(OPTION_HUGE_PAGES) || footprint_used() + range_size(wanted) < HEAP_MIN ||
        relaxed_load(&advised_count) >= ADVISED_LIMIT) {
        return none;
    }
    // Resident pages in the way are thrown out, which pays unless they are most of them.
    if (map_cold_bytes(plan) < range_size(plan) / 4) {
        return none;
    }
    bool dense = use == SPAN_POOL || use == SPAN_UNITS || range_size(wanted) <= ALWAYS_DENSE_MAX ||
                 blocks_are_dense(range_size(wanted));
    return dense ? plan : none;
}

static void advise(struct span *span, struct range range) {
    if (range_size(range) && os_advise_huge(range, true) && !span->advised) {
        span->advised = true;
        relaxed_add(&advised_count, 1);
    }
}

bool huge_pages_place(struct span *span, struct range plan, uintptr_t block_end) {
    // This also drops the page tables, with which the kernel would not map a huge page.
    bool zeroed = os_discard(plan);
    struct range shared = {align_down(block_end, HUGE_PAGE_SIZE), plan.end};
    advise(span, (struct range){plan.start, min_size(shared.start, plan.end)});
    if (range_size(shared) && os_advise_huge(shared, true)) {
        *(volatile char *)shared.start = 0;
        os_advise_huge(shared, false);
    }
    return zeroed;
}

void huge_pages_consider_segment(struct span *span) {
    enum { PROBES = 8 };
    struct range filled = {span->start, span->start + span->usable};
    if (!span->advised && huge_pages_apply() && count_written(filled, PROBES) * 2 >= PROBES) {
        advise(span, span_range(span));
    }
}

void huge_pages_withdraw(struct span *span) {
    if (span->advised) {
        os_advise_huge(range_inner(span_range(span), os_page_size), false);
        span->advised = false;
        relaxed_sub(&advised_count, 1);
    }
}

void huge_pages_inherit(struct span *span, const struct span *absorbed) {
    relaxed_sub(&advised_count, span->advised && absorbed->advised);
    span->advised |= absorbed->advised;
}
