// Maps, moves and unmaps the memory that spans live in.
#include "footprint.h"
#include "span_free.h"

#include <errno.h>

// The main segment grows by an eighth, so that little of an address-space limit goes unused.
#define GROWTH_DIVISOR 8
#define GROWTH_MAX (64 * MIB)
#define SIDE_DOUBLINGS 3
#define SIDE_GROWTH_MIN (GROWTH_MAX >> SIDE_DOUBLINGS)
#define SEGMENT_LIMIT 2048
// Unmapping inside a segment splits the kernel's mapping; smaller holes are not worth one.
#define HOLE_UNMAP_MIN (2 * UNIT_SIZE)

// An empty held span just behind the main segment's last.
static struct span frontier;
static _Atomic size_t segment_count;
// Addresses that one shard gives up may go to another at once, so this is held until the map has
// forgotten them. Only a holder of a shard's lock takes it.
static struct lock map_lock;

bool segment_is_affordable(void) {
    return relaxed_load(&segment_count) < SEGMENT_LIMIT;
}

bool segment_ends_after(const struct span *span) {
    const struct span *next = span->after;
    return next == &frontier || (next && next->is_free && next->after == &frontier);
}

static bool range_register(struct range range) {
    lock_acquire(&map_lock);
    bool covered = map_cover(range);
    lock_release(&map_lock);
    if (!covered || !footprint_charge_metadata(map_overhead(range_size(range)))) {
        return false;
    }
    map_tag_units(range, TAG_SPANS);
    relaxed_add(&footprint.mapped, range_size(range));
    return true;
}

// For a range whose tags were changed before it was unmapped: afterwards, the addresses may be
// another allocator's.
static void range_unregister(struct range range, size_t resident) {
    map_set_resident(range, false);
    footprint_credit(resident);
    footprint_credit_metadata(map_overhead(range_size(range)));
    relaxed_sub(&footprint.mapped, range_size(range));
}

static bool hole_unmap(struct span *hole, struct range units) {
    struct span *span = range_size(units) ? free_span_carve(hole, cut_of(hole, units)) : NULL;
    if (!span) {
        return false;
    }
    map_tag_units(units, TAG_UNMAPPED);
    lock_acquire(&map_lock);
    bool unmapped = os_unmap(units);
    if (unmapped) {
        range_unregister(units, span->size - span->cold);
    }
    lock_release(&map_lock);
    if (!unmapped) {
        map_tag_units(units, TAG_SPANS);
        free_span_add(span);
        return false;
    }
    if (span->after == &frontier) {
        frontier.start = span->start;
        frontier.before = span->before;
    } else if (span->after) {
        span->after->before = NULL;
    }
    if (span->before) {
        span->before->after = span->after == &frontier ? &frontier : NULL;
    }
    relaxed_add(&segment_count, (size_t)(span->before && span->after && span->after != &frontier) -
                                    span_is_segment(span));
    span_record_delete(span);
    return true;
}

static size_t growth_step(size_t mapped) {
    return clamp_size(mapped / GROWTH_DIVISOR, HUGE_PAGE_SIZE, GROWTH_MAX);
}

void segment_drop(struct span *hole) {
    // The kernel joins neighbouring segments in one mapping, which each gap would split.
    // All shards may have found the last segment affordable at once.
    if (span_is_segment(hole) && relaxed_load(&segment_count) < SEGMENT_LIMIT + SHARD_LIMIT) {
        hole_unmap(hole, span_range(hole));
    }
}

void segment_trim(struct span *hole) {
    bool ends_segment = !hole->after || hole->after == &frontier;
    if (!ends_segment && !os_addresses_are_scarce()) {
        return;
    }
    struct range range = span_range(hole);
    struct range warm = map_resident_hull(range_inner(range, os_page_size));
    if (span_is_segment(hole) && !range_size(warm)) {
        segment_drop(hole);
        return;
    }
    // A side shard with no room left at the end of a segment would soon need one more.
    bool keeps_room = hole->after || (hole->shard != MAIN_SHARD && !os_addresses_are_scarce());
    size_t step = growth_step(keeps_room ? relaxed_load(&footprint.mapped) - hole->size : 0);
    struct range cold =
        range_inner((struct range){max_size(range.start, warm.end), range.end}, UNIT_SIZE);
    if (os_addresses_are_scarce() && segment_is_affordable()) {
        struct range front = range_inner((struct range){range.start, warm.start}, UNIT_SIZE);
        cold = range_size(front) > range_size(cold) ? front : cold;
    } else if (ends_segment) {
        cold.start = align_up(cold.start + step, HUGE_PAGE_SIZE);
    } else {
        return;
    }
    if (range_size(cold) > 2 * step) {
        hole_unmap(hole, cold);
    }
}

// Under an address-space limit, scattered free spans can pay for one big mapping.
static bool holes_may_pay(size_t free_bytes, size_t needed) {
    // A request beyond all reason says nothing about the address space.
    if (needed <= relaxed_load(&footprint.mapped)) {
        os_note_scarce_addresses();
    }
    return free_bytes >= needed / 2;
}

static size_t largest_holes_unmap(struct span_shard *shard, size_t needed) {
    size_t unmapped = 0;
    while (unmapped < needed && segment_is_affordable()) {
        struct span *cold = free_span_largest(shard, false);
        struct span *hole = free_span_largest(shard, true);
        hole = cold && (!hole || cold->size > hole->size) ? cold : hole;
        struct range units = hole ? range_inner(span_range(hole), UNIT_SIZE) : (struct range){0};
        if (range_size(units) < HOLE_UNMAP_MIN || !hole_unmap(hole, units)) {
            break;
        }
        unmapped += range_size(units);
    }
    return unmapped;
}

static bool holes_unmap(struct span_shard *shard, size_t needed) {
    return holes_may_pay(shard->free_bytes, needed) && largest_holes_unmap(shard, needed);
}

static size_t free_bytes_of_all_shards(void) {
    size_t bytes = 0;
    for (struct span_shard *shard = span_shards; shard; shard = span_shard_next(shard)) {
        span_shard_enter(shard);
        bytes += shard->free_bytes;
        span_shard_leave(shard);
    }
    return bytes;
}

bool span_spare_addresses(size_t bytes) {
    if (!holes_may_pay(free_bytes_of_all_shards(), bytes)) {
        return false;
    }
    size_t unmapped = 0;
    for (struct span_shard *shard = span_shards; shard; shard = span_shard_next(shard)) {
        span_shard_enter(shard);
        unmapped += largest_holes_unmap(shard, sub_or_zero(bytes, unmapped));
        span_shard_leave(shard);
    }
    return unmapped > 0;
}

// A held, cold span with no neighbours, or NULL.
static struct span *span_map(struct span_shard *shard, size_t size, size_t alignment,
                             uintptr_t hint) {
    uintptr_t start = os_map(size, alignment, hint);
    if (!start) {
        return NULL;
    }
    struct range range = {start, start + size};
    struct span *span = span_record_new(shard, range);
    if (span && range_register(range)) {
        span->cold = size;
        return span;
    }
    if (span) {
        span_record_delete(span);
    }
    os_unmap(range);
    return NULL;
}

struct span *segment_add(struct span_shard *shard, size_t size, size_t alignment) {
    size = align_up(size, UNIT_SIZE);
    alignment = max_size(alignment, UNIT_SIZE);
    struct span *span = span_map(shard, size, max_size(alignment, HUGE_PAGE_SIZE),
                                 os_roomy_address(relaxed_load(&segment_count)));
    while (!span && !(span = span_map(shard, size, alignment, 0)) && holes_unmap(shard, size)) {
    }
    relaxed_add(&segment_count, span != NULL);
    return span ? free_span_add(span) : NULL;
}

// Only the main shard has a frontier. The others get ever bigger segments, wherever there is room.
static struct span *side_shard_extend(struct span_shard *shard, size_t needed) {
    size_t step =
        max_size(SIDE_GROWTH_MIN << min_size(shard->extensions, SIDE_DOUBLINGS), 4 * needed);
    step = align_up(max_size(min_size(step, GROWTH_MAX), needed), HUGE_PAGE_SIZE);
    struct span *span = segment_is_affordable() ? span_map(shard, step, HUGE_PAGE_SIZE, 0) : NULL;
    if (!span) {
        return NULL;
    }
    shard->extensions++;
    relaxed_add(&segment_count, 1);
    return free_span_add(span);
}

struct span *segment_extend(struct span_shard *shard, size_t size, size_t alignment) {
    size_t needed = align_up(size + sub_or_zero(alignment, UNIT_SIZE), UNIT_SIZE);
    if (span_shard_index(shard) != MAIN_SHARD) {
        return side_shard_extend(shard, needed);
    }
    uintptr_t end = frontier.start ? frontier.start : os_heap_base();
    size_t step = max_size(growth_step(relaxed_load(&footprint.mapped)), needed);
    step = align_up(end + step, HUGE_PAGE_SIZE) - end;
    // With holes unmapped behind it, the frontier would creep through ever more leaves of the map.
    if (os_addresses_are_scarce() &&
        end - os_heap_base() > 4 * relaxed_load(&footprint.peak) + GROWTH_MAX) {
        end = 0;
    }
    struct span *span = span_map(shard, step, UNIT_SIZE, end);
    while (!span && !(span = span_map(shard, needed, UNIT_SIZE, end)) &&
           holes_unmap(shard, needed)) {
    }
    if (!span) {
        return NULL;
    }
    if (frontier.before) {
        bool adjoins = span->start == frontier.start;
        span->before = adjoins ? frontier.before : NULL;
        frontier.before->after = adjoins ? span : NULL;
        relaxed_add(&segment_count, !adjoins);
    }
    span->after = &frontier;
    frontier.before = span;
    frontier.start = span_range(span).end;
    return free_span_add(span);
}

static bool adopt_extension(struct range added) {
    if (!range_register(added)) {
        os_unmap(added);
        return false;
    }
    map_set_resident(added, true);
    return true;
}

static bool move_mapping(struct span *span, size_t size) {
    struct span *target = span_map(span_shard_of(span), size, HUGE_PAGE_SIZE, 0);
    if (!target) {
        return false;
    }
    struct range from = span_range(span);
    struct range to = span_range(target);
    span_record_delete(target);
    relaxed_store(map_span(from.start), NULL);
    map_tag_units(from, TAG_UNMAPPED);
    lock_acquire(&map_lock);
    bool moved = os_remap(from, to);
    if (moved) {
        range_unregister(from, 0);
        map_set_resident(to, true);
        span->start = to.start;
    } else {
        map_tag_units(from, TAG_SPANS);
        map_tag_units(to, TAG_UNMAPPED);
        os_unmap(to);
        range_unregister(to, 0);
    }
    lock_release(&map_lock);
    relaxed_store(map_span(span->start), span);
    return moved;
}

bool segment_remap(struct span *span, size_t size) {
    size = align_up(size, UNIT_SIZE);
    size_t added = size - span->size;
    if (!footprint_reserve(added)) {
        return false;
    }
    // Any other error would fail a move too, and older kernels unmap a move's target before they
    // find that out. Somebody else might then map there.
    int error = os_extend(span_range(span), size);
    bool grown = error ? error == ENOMEM && move_mapping(span, size)
                       : adopt_extension((struct range){span_range(span).end, span->start + size});
    if (!grown) {
        footprint_credit(added);
        return false;
    }
    footprint_confirm(added);
    span->size = size;
    return true;
}
