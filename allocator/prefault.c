// The heap is mapped with huge pages forbidden. Advice matters only when a page is faulted in, so
// a huge page is advised, populated and forbidden again. It stays, the kernel's mappings join up,
// and khugepaged never refills what is later released.
#include "prefault.h"

#include "footprint.h"
#include "options.h"

#define HUGE_HEAP_MIN (6 * MIB)
// Fewer cold bytes than this are left to fault.
#define BATCH_MIN (16 * KIB)
// Bounds the time that one call spends here.
#define DENSE_PART_MAX (32 * MIB)
// A block this small touches most of its pages whatever the program does with it.
#define ALWAYS_DENSE_MAX (16 * KIB)
#define WITNESSES 8
#define PROBE_STRIDE (4 * KIB)

// A huge page can cost more than the small ones that it replaces, when the kernel must compact
// memory for it or a hypervisor must back it. Then the next few are skipped, more each time.
#define SLOW_HUGE_PAGE_MIN_NS 600000
#define SKIPS_MIN 8
#define SKIPS_MAX 256

LARGE struct witnesses {
    _Alignas(CACHE_LINE) struct range blocks[WITNESSES];
    size_t count;
} prefault_witnesses[SHARD_LIMIT];

static struct {
    _Atomic size_t small_page_ns; // a running mean
    _Atomic size_t skips_left;
    _Atomic size_t last_skips;
} costs;

static bool heap_suits_huge_pages(void) {
    // With bigger pages, a huge one is 32 MiB or more.
    return footprint_used() >= HUGE_HEAP_MIN && option_get(OPTION_HUGE_PAGES) &&
           os_page_size == 4 * KIB;
}

void prefault_witness(size_t shard, struct range block) {
    if (range_size(block) > ALWAYS_DENSE_MAX) {
        struct witnesses *witnesses = &prefault_witnesses[shard];
        witnesses->blocks[witnesses->count++ % WITNESSES] = block;
    }
}

// A buffer or a stack of which the program uses a little would grow many times over. So a block
// counts as dense only as far as the ones before it were: a word that is not zero, in the second
// half of one, proves that its page was written.
struct range prefault_dense_part(size_t shard, struct range block) {
    if (range_size(block) <= ALWAYS_DENSE_MAX) {
        return block;
    }
    const struct range *witnesses = prefault_witnesses[shard].blocks;
    int votes = 0;
    size_t largest = 0;
    for (size_t index = 0; index < WITNESSES && votes > -WITNESSES / 2; index++) {
        size_t strides = range_size(witnesses[index]) / PROBE_STRIDE;
        // Odd, so that touching every second or sixteenth page does not pass for dense.
        size_t stride = (strides / 2 + strides * index / WITNESSES / 2 - 1) | 1;
        uintptr_t probe = witnesses[index].start + stride * PROBE_STRIDE;
        if (strides && map_page_is_resident(probe)) {
            bool written = os_word_is_written(probe);
            votes += written ? 1 : -1;
            largest = max_size(largest, written ? range_size(witnesses[index]) : 0);
        }
    }
    size_t size = votes > 0 ? min_size(largest + largest / 4, DENSE_PART_MAX) : 0;
    return range_overlap(block, (struct range){0, block.start + size});
}

static bool huge_pages_are_cheap(size_t count) {
    size_t skips = relaxed_load(&costs.skips_left);
    relaxed_store(&costs.skips_left, sub_or_zero(skips, count));
    return !skips;
}

struct prefault prefault_plan(struct range dense, uintptr_t room_end) {
    struct prefault plan = {0};
    struct range pages = range_outer(dense, os_page_size);
    if (!range_size(dense)) {
        return plan;
    }
    if (map_cold_bytes(pages) >= BATCH_MIN) {
        plan.small = pages;
    }
    struct range huge = {
        align_up(dense.start, HUGE_PAGE_SIZE),
        min_size(align_up(dense.end, HUGE_PAGE_SIZE), align_down(room_end, HUGE_PAGE_SIZE))};
    // Resident pages in the way are thrown out, which pays unless they are most of them.
    if (range_size(huge) && heap_suits_huge_pages() &&
        map_cold_bytes(huge) >= range_size(huge) / 2 &&
        huge_pages_are_cheap(range_size(huge) / HUGE_PAGE_SIZE)) {
        plan.huge = huge;
    }
    return plan;
}

static void populate_small(struct range pages) {
    if (!range_size(pages)) {
        return;
    }
    uint64_t start = os_nanoseconds();
    os_populate(pages);
    size_t each = (os_nanoseconds() - start) / (range_size(pages) >> os_page_shift);
    size_t mean = relaxed_load(&costs.small_page_ns);
    // Capped, so that one preemption does not count for much.
    relaxed_store(&costs.small_page_ns, mean ? (7 * mean + min_size(each, 2 * mean)) / 8 : each);
}

// Returns false if it was too slow to try the next.
static bool populate_huge(struct range page) {
    if (!os_advise_huge(page, true)) {
        return false;
    }
    uint64_t start = os_nanoseconds();
    if (!os_populate(page) && page.start) {
        *(volatile char *)page.start = 0;
    }
    uint64_t spent = os_nanoseconds() - start;
    os_advise_huge(page, false);
    // Half as much again, for the TLB misses that it goes on saving.
    size_t worth = relaxed_load(&costs.small_page_ns) * (HUGE_PAGE_SIZE >> os_page_shift) / 2 * 3;
    bool slow = spent > max_size(worth, SLOW_HUGE_PAGE_MIN_NS);
    if (!slow && spent > SLOW_HUGE_PAGE_MIN_NS) {
        // Small pages may have become cheaper since they were last tried.
        owner_sub(&costs.small_page_ns, relaxed_load(&costs.small_page_ns) / 4);
    }
    size_t skips = slow ? clamp_size(4 * relaxed_load(&costs.last_skips), SKIPS_MIN, SKIPS_MAX) : 0;
    relaxed_store(&costs.last_skips, skips);
    relaxed_store(&costs.skips_left, skips);
    return !slow;
}

bool prefault_run(struct prefault plan) {
    if (!range_size(plan.huge)) {
        populate_small(plan.small);
        return false;
    }
    // This also drops the page tables, with which the kernel would map no huge page.
    bool zeroed = os_discard(plan.huge);
    populate_small(range_overlap(plan.small, (struct range){0, plan.huge.start}));
    struct range left = plan.huge;
    for (bool cheap = true; cheap && range_size(left); left.start += HUGE_PAGE_SIZE) {
        cheap = populate_huge((struct range){left.start, left.start + HUGE_PAGE_SIZE});
    }
    populate_small((struct range){left.start, max_size(left.end, plan.small.end)});
    return zeroed;
}
