// Hands spans out, resizes them and takes them back.
#include "footprint.h"
#include "options.h"
#include "peak_guard.h"
#include "prefault.h"
#include "span_free.h"

// From these sizes on, a block that no free span holds gets a segment of its own: one that can be
// unmapped whatever happens around it, and moved without copying.
#define OWN_SEGMENT_MIN (32 * MIB)
#define OWN_SEGMENT_MIN_GROWING (8 * MIB)
// From this size on, a block that keeps growing is put where it has room to.
#define ROOMY_MIN (16 * KIB)
// Free spans too small for such a block are many; for a smaller one they will soon find a use.
#define LARGE_MIN (256 * KIB)
// A remainder smaller than this is not worth a record.
#define REMAINDER_MIN (4 * SPAN_GRAIN)

// Gives back the end of a held span, which is all resident. Without a record it stays attached.
static void tail_free(struct span *span, size_t size) {
    struct span *tail = span->size > size ? span_split(span, size) : NULL;
    if (tail) {
        free_span_add(tail);
    }
}

// Also charges for the cold pages.
static struct span *carve_resident(struct span *hole, struct cut cut, struct range *dirty) {
    struct range part = cut.range;
    struct range pages = range_outer(part, os_page_size);
    size_t cold = cut.cold;
    if (!footprint_charge(cold)) {
        return NULL;
    }
    struct span *span = free_span_carve(hole, cut);
    if (!span) {
        footprint_credit(cold);
        return NULL;
    }
    if (dirty) {
        *dirty = cold ? range_overlap(map_resident_hull(pages), part) : part;
    }
    if (cold) {
        map_set_resident(pages, true);
    }
    return span;
}

static bool is_large(struct range range) {
    return range_size(range) >= LARGE_MIN;
}

// Holds all of the planned pages, and drops the lock, while the kernel fills them.
static struct span *carve_prefaulted(struct span *hole, struct range part, struct prefault plan,
                                     struct range *dirty) {
    struct span *span = carve_resident(
        hole, cut_of(hole, (struct range){part.start, max_size(part.end, plan.huge.end)}), dirty);
    if (!span) {
        return NULL;
    }
    span_shard_leave(span_shard_of(span));
    peak_guard(is_large(part));
    bool zeroed = prefault_run(plan);
    span_shard_enter(span_shard_of(span));
    if (dirty && zeroed && dirty->end <= plan.huge.end) {
        dirty->end = min_size(dirty->end, plan.huge.start);
    }
    tail_free(span, range_size(part));
    return span;
}

static struct prefault plan_for(const struct span *hole, struct cut cut,
                                const struct span_request *request) {
    if (cut.cold <= range_size(cut.range) / 8 || request->fill == FILL_SPARSE) {
        return (struct prefault){0};
    }
    bool is_dense = request->use != SPAN_BLOCK || request->fill == FILL_DENSE;
    struct prefault plan = prefault_plan(
        is_dense ? cut.range : prefault_dense_part(hole->shard, cut.range), span_range(hole).end);
    if (request->fill == FILL_SLOWLY) {
        plan.small = (struct range){0};
    }
    return plan;
}

static uintptr_t place_in(const struct span *hole, const struct span_request *request,
                          size_t alignment) {
    uintptr_t first = align_up(hole->start, alignment);
    uintptr_t last = align_down(span_range(hole).end - request->size, alignment);
    // Resident pages gather at the start of a hole, and a sparse block has no use for them.
    if (request->fill == FILL_SPARSE) {
        return last;
    }
    if (!hole->before || !hole->before->is_growing || request->use == SPAN_POOL) {
        return first;
    }
    // The block before keeps the resident room behind it, or half if both are growing.
    size_t room = sub_or_zero(free_span_idle(hole), request->size);
    return min_size(first + align_down(request->fill == FILL_GROWING ? room / 2 : room, alignment),
                    last);
}

static struct span *carve(struct span *hole, uintptr_t start, const struct span_request *request) {
    struct range part = {start, start + request->size};
    if (request->use == SPAN_BLOCK && span_range(hole).end - part.end < REMAINDER_MIN) {
        part.end = span_range(hole).end;
    }
    struct cut cut = cut_of(hole, part);
    struct prefault plan = plan_for(hole, cut, request);
    struct span *span = NULL;
    if ((range_size(plan.small) || range_size(plan.huge)) &&
        (span = carve_prefaulted(hole, part, plan, request->dirty))) {
        return span;
    }
    return request->use == SPAN_POOL ? free_span_carve(hole, cut)
                                     : carve_resident(hole, cut, request->dirty);
}

static struct span *take_from_new_segment(struct span_shard *shard, struct span_request request,
                                          size_t alignment) {
    struct span *hole = segment_add(shard, request.size, alignment);
    if (!hole) {
        return NULL;
    }
    request.size = hole->size;
    struct span *span = carve(hole, hole->start, &request);
    if (!span) {
        segment_drop(hole);
    }
    return span;
}

static struct span *take_locked(struct span_shard *shard, const struct span_request *request) {
    size_t alignment = max_size(request->alignment, SPAN_GRAIN);
    bool warm_first = request->fill != FILL_SPARSE;
    struct span *hole = request->fill == FILL_GROWING && request->size >= ROOMY_MIN
                            ? free_span_roomiest(shard, request->size)
                            : NULL;
    hole = hole ? hole : free_span_find(shard, request->size, alignment, warm_first);
    bool wants_segment = request->fill == FILL_GROWING &&
                         request->size >= OWN_SEGMENT_MIN_GROWING && segment_is_affordable();
    if (wants_segment && hole && free_span_idle(hole) < request->size / 2) {
        hole = NULL;
    }
    if (!hole && !wants_segment) {
        hole = free_span_find(shard, request->size, alignment, !warm_first);
        wants_segment =
            max_size(request->size, alignment) >= OWN_SEGMENT_MIN && segment_is_affordable();
    }
    if (!hole && wants_segment) {
        return take_from_new_segment(shard, *request, alignment);
    }
    hole = hole ? hole : segment_extend(shard, request->size, alignment);
    struct span *span = hole ? carve(hole, place_in(hole, request, alignment), request) : NULL;
    if (hole && !span) {
        segment_trim(hole);
    }
    return span;
}

// Idle memory that cannot hold a huge block is likely smaller ones that it has outgrown.
static void make_way_for(struct span_shard *shard, const struct span_request *request) {
    if (request->size >= OWN_SEGMENT_MIN && option_get(OPTION_RELEASE) != RELEASE_NEVER &&
        !free_span_find(shard, request->size, max_size(request->alignment, SPAN_GRAIN), true)) {
        span_shard_leave(shard);
        span_release(request->size);
        span_shard_enter(shard);
    }
}

static struct span *take_and_leave(struct span_shard *shard, const struct span_request *request) {
    make_way_for(shard, request);
    struct span *span = take_locked(shard, request);
    if (span) {
        relaxed_store(&span->use, (uint8_t)request->use);
        span->taker = (uint8_t)request->shard;
        span->is_growing = request->fill == FILL_GROWING && request->size >= ROOMY_MIN;
        if (request->use == SPAN_BLOCK || request->use == SPAN_UNITS) {
            relaxed_store(map_span(span->start), span);
        }
        if (request->use == SPAN_BLOCK) {
            prefault_witness(span->shard, span_range(span));
            owner_add(&shard->blocks_taken, 1);
        }
    }
    span_shard_leave(shard);
    return span;
}

static struct span *take_from_any_shard(const struct span_request *request) {
    struct span_shard *first = span_shard_enter_for(request->shard);
    struct span *span = take_and_leave(first, request);
    // What the kernel or the limit refuses may lie free in another shard.
    for (struct span_shard *other = span_shards; !span && other; other = span_shard_next(other)) {
        if (other != first) {
            span_shard_enter(other);
            span = take_and_leave(other, request);
        }
    }
    return span;
}

// The holes of several shards may together pay for a mapping that none could alone.
static bool shards_spare_addresses(const struct span_request *request) {
    size_t limit = option_get(OPTION_LIMIT);
    bool is_within_limit = !limit || relaxed_load(&footprint.resident) + request->size <= limit;
    // A mapping is whole units, and one more may be needed to align it.
    return span_shard_next(span_shards) && is_within_limit &&
           span_spare_addresses(request->size + request->alignment + 2 * UNIT_SIZE);
}

struct span *span_take(const struct span_request *request) {
    struct span *span = take_from_any_shard(request);
    if (!span && shards_spare_addresses(request)) {
        span = take_from_any_shard(request);
    }
    if (span && request->fill != FILL_SPARSE) {
        peak_guard(is_large(span_range(span)));
    }
    return span;
}

static void give_locked(struct span *span, bool discarded) {
    enum span_use use = relaxed_load(&span->use);
    relaxed_store(&span->use, SPAN_INTERNAL);
    span->is_growing = false;
    if (use != SPAN_POOL && use != SPAN_INTERNAL) {
        relaxed_store(map_span(span->start), NULL);
    }
    struct range pages = range_inner(span_range(span), os_page_size);
    span->cold = use == SPAN_POOL || use == SPAN_UNITS ? map_cold_bytes(pages) : 0;
    if (discarded) {
        span_note_discarded(span);
    }
    span = free_span_add(span);
    if (discarded) {
        segment_trim(span);
    }
}

void span_give_chain(struct link *chain) {
    while (chain) {
        struct span *span = CONTAINER_OF(chain, struct span, link);
        struct span_shard *shard = span_shard_of(span);
        span_shard_enter(shard);
        do {
            chain = chain->next;
            give_locked(span, false);
            span = chain ? CONTAINER_OF(chain, struct span, link) : NULL;
        } while (span && span_shard_of(span) == shard);
        span_shard_leave(shard);
    }
}

void span_give(struct span *span) {
    span->link.next = NULL;
    span_give_chain(&span->link);
}

void span_give_cold(struct span *span) {
    bool discarded = os_discard(range_inner(span_range(span), os_page_size));
    struct span_shard *shard = span_shard_of(span);
    span_shard_enter(shard);
    give_locked(span, discarded);
    span_shard_leave(shard);
}

static size_t room_behind(const struct span *span) {
    return span->after && span->after->is_free ? span->after->size : 0;
}

static bool grow_in_place(struct span *span, size_t needed, size_t wanted) {
    if (span->size + room_behind(span) < needed && segment_ends_after(span) &&
        !segment_extend(span_shard_of(span), wanted - span->size - room_behind(span), 0)) {
        segment_extend(span_shard_of(span), needed - span->size - room_behind(span), 0);
    }
    size_t room = room_behind(span);
    if (span->size + room < needed) {
        return false;
    }
    struct span_request request = {
        .size = min_size(wanted - span->size, room), .use = SPAN_BLOCK, .fill = FILL_GROWING};
    if (!carve(span->after, span->after->start, &request)) {
        request.size = needed - span->size;
        if (!carve(span->after, span->after->start, &request)) {
            segment_trim(span->after);
            return false;
        }
    }
    span_absorb_next(span);
    return true;
}

bool span_grow(struct span *span, size_t needed, size_t wanted) {
    struct prefault plan = {0};
    span_shard_enter(span_shard_of(span));
    prefault_witness(span->shard, (struct range){span->start, span->start + span->usable});
    size_t old_size = span->size;
    bool remapped =
        span_is_segment(span) && (segment_remap(span, wanted) || segment_remap(span, needed));
    if (remapped) {
        struct range added = {span->start + old_size, span_range(span).end};
        plan = prefault_plan(prefault_dense_part(span->shard, added), added.end);
    }
    bool grown = remapped || grow_in_place(span, needed, wanted);
    span->is_growing = true;
    span_shard_leave(span_shard_of(span));
    peak_guard(is_large(span_range(span)));
    prefault_run(plan);
    return grown;
}

void span_shrink(struct span *span, size_t size) {
    span_shard_enter(span_shard_of(span));
    span->is_growing = false;
    tail_free(span, size);
    span_shard_leave(span_shard_of(span));
}
