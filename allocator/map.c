#include "map.h"

#include "footprint.h"

#define LEAF_SPAN ((size_t)1 << LEAF_SHIFT)

LARGE void **_Atomic map_root[MAP_LEAVES];
struct map_home map_home = {.index = UINTPTR_MAX};

bool map_cover(struct range range) {
    for (uintptr_t at = align_down(range.start, LEAF_SPAN); at < range.end; at += LEAF_SPAN) {
        if (map_root_entry(at)) {
            continue;
        }
        struct map_leaf *leaf = os_map_metadata(align_up(sizeof *leaf, UNIT_SIZE), UNIT_SIZE);
        if (!leaf) {
            return false;
        }
        relaxed_store(&map_root[at >> LEAF_SHIFT], leaf->owners);
    }
    return true;
}

void map_init(void) {
    uintptr_t base = os_heap_base();
    if (map_cover((struct range){base, base + 1})) {
        relaxed_store(&map_home.leaf, map_leaf_of(map_root_entry(base)));
        relaxed_store(&map_home.index, base >> LEAF_SHIFT);
    }
}

void map_tag_units(struct range units, unsigned tag) {
    for (uintptr_t unit = units.start; unit < units.end; unit += UNIT_SIZE) {
        relaxed_store(&map_leaf_of(map_root_entry(unit))->tags[map_unit(unit)], (uint8_t)tag);
    }
}

size_t map_overhead(size_t size) {
    return size / UNIT_SIZE * (sizeof(struct map_leaf) / LEAF_UNITS);
}

void map_discard_spans(struct range hole, struct range near) {
    size_t per_page = os_page_size / sizeof(void *) * SPAN_SLOT;
    struct range range = range_overlap(range_inner(hole, per_page), range_outer(near, per_page));
    while (range_size(range)) {
        uintptr_t end = min_size(range.end, align_down(range.start, LEAF_SPAN) + LEAF_SPAN);
        uintptr_t entries = (uintptr_t)map_span(range.start);
        size_t size = (end - range.start) / per_page * os_page_size;
        os_discard(range_inner((struct range){entries, entries + size}, os_page_size));
        range.start = end;
    }
}

// The pages of `unit` that lie in a range which overlaps it.
static page_mask pages_within(uintptr_t unit, struct range pages) {
    return page_mask_of(sub_or_zero(pages.start, unit), min_size(pages.end - unit, UNIT_SIZE) - 1);
}

static page_mask resident_within(uintptr_t unit, struct range pages) {
    page_mask resident = relaxed_load(map_resident(unit));
    return resident ? resident & pages_within(unit, pages) : 0;
}

static struct range units_of(struct range pages) {
    return range_size(pages) ? range_outer(pages, UNIT_SIZE) : (struct range){0};
}

size_t map_cold_bytes(struct range pages) {
    const page_mask whole = page_mask_of(0, UNIT_SIZE - 1);
    struct range units = units_of(pages);
    size_t cold = 0;
    for (uintptr_t unit = units.start; unit < units.end;) {
        uintptr_t leaf_end = min_size(units.end, align_down(unit, LEAF_SPAN) + LEAF_SPAN);
        for (const _Atomic page_mask *entry = map_resident(unit); unit < leaf_end;
             unit += UNIT_SIZE, entry++) {
            page_mask missing = relaxed_load(entry) ^ whole;
            if (missing) {
                bool all_count =
                    missing == whole && unit >= pages.start && unit + UNIT_SIZE <= pages.end;
                cold +=
                    all_count ? UNIT_SIZE : page_mask_bytes(missing & pages_within(unit, pages));
            }
        }
    }
    return cold;
}

void map_set_resident(struct range pages, bool resident) {
    struct range units = units_of(pages);
    for (uintptr_t unit = units.start; unit < units.end; unit += UNIT_SIZE) {
        page_mask changed = pages_within(unit, pages);
        page_mask before = relaxed_load(map_resident(unit));
        relaxed_store(map_resident(unit),
                      (page_mask)(resident ? before | changed : before & ~changed));
    }
}

struct range map_resident_tail(struct range pages, size_t bytes) {
    struct range units = units_of(pages);
    struct range tail = {0};
    for (uintptr_t end = units.end; end > units.start && bytes; end -= UNIT_SIZE) {
        uintptr_t unit = end - UNIT_SIZE;
        page_mask resident = resident_within(unit, pages);
        if (resident) {
            tail.start = unit + lowest_bit(resident) * os_page_size;
            tail.end = tail.end ? tail.end : unit + (highest_bit(resident) + 1) * os_page_size;
            bytes = sub_or_zero(bytes, page_mask_bytes(resident));
        }
    }
    return tail;
}

struct range map_resident_hull(struct range pages) {
    return map_resident_tail(pages, SIZE_MAX);
}

page_mask map_discard_pages(uintptr_t unit, page_mask pages) {
    page_mask resident = relaxed_load(map_resident(unit));
    page_mask discarded = 0;
    // Cold pages between two runs join them in one call.
    uint64_t passable = pages | (page_mask)~resident;
    for (uint64_t left = pages & resident; left;) {
        unsigned first = lowest_bit(left);
        uint64_t run = left & bit_range(first, first + lowest_bit(~(passable >> first)) - 1);
        if (os_discard((struct range){unit + first * os_page_size,
                                      unit + (highest_bit(run) + 1) * os_page_size})) {
            discarded |= (page_mask)run;
        }
        left &= ~run;
    }
    relaxed_store(map_resident(unit), (page_mask)(resident & ~discarded));
    footprint_credit(page_mask_bytes(discarded));
    return discarded;
}
