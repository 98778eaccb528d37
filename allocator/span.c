// Hands spans out, resizes them and takes them back.
#include "footprint.h"
#include "huge_pages.h"
#include "span_free.h"

// From these sizes on, a block that no free span holds gets a segment of its own: one that can be
// unmapped whatever happens around it, and moved without copying.
#define OWN_SEGMENT_MIN (32 * MIB)
#define OWN_SEGMENT_MIN_GROWING MIB
// A remainder smaller than this is not worth a record.
#define REMAINDER_MIN (4 * SPAN_GRAIN)

// Gives back the end of a held span, which is all resident. Without a record it stays attached.
static void tail_free(struct span *span, size_t size) {
    struct span *tail = span->size > size ? span_split(span, size) : NULL;
    if (tail) {
        free_span_add(tail);
    }
}

// Cuts `part` from the hole and charges for its cold pages.
static struct span *carve_resident(struct span *hole, struct range part, struct range *dirty) {
    struct range pages = range_outer(part, os_page_size);
    size_t cold = hole->cold ? map_cold_bytes(pages) : 0;
    if (!footprint_charge(cold)) {
        return NULL;
    }
    struct span *span = free_span_carve(hole, part);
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

// Holds all of the planned pages, and drops the lock, while the kernel clears one.
static struct span *carve_on_huge_pages(struct span *hole, struct range part, struct range plan,
                                        struct range *dirty) {
    struct span *span =
        carve_resident(hole, (struct range){part.start, max_size(part.end, plan.end)}, dirty);
    if (!span) {
        return NULL;
    }
    bool whole_segment = span_is_segment(span) && plan.end <= part.end;
    lock_release(&span_lock);
    // mremap moves only what is one mapping, with one advice.
    bool zeroed = whole_segment ? huge_pages_place(span, span_range(span), UINTPTR_MAX)
                                : huge_pages_place(span, plan, part.end);
    lock_acquire(&span_lock);
    if (dirty) {
        dirty->end = min_size(dirty->end, zeroed && plan.end >= part.end ? plan.start : part.end);
    }
    tail_free(span, range_size(part));
    return span;
}

static struct span *carve(struct span *hole, const struct span_request *request, size_t alignment) {
    uintptr_t start = align_up(hole->start, alignment);
    struct range part = {start, start + request->size};
    if (request->use == SPAN_BLOCK && span_range(hole).end - part.end < REMAINDER_MIN) {
        part.end = span_range(hole).end;
    }
    struct range plan = huge_pages_plan(hole, part, request->use);
    struct span *span = NULL;
    if (range_size(plan) && (span = carve_on_huge_pages(hole, part, plan, request->dirty))) {
        return span;
    }
    return request->use == SPAN_POOL ? free_span_carve(hole, part)
                                     : carve_resident(hole, part, request->dirty);
}

static struct span *take_from_new_segment(struct span_request request, size_t alignment) {
    struct span *hole = segment_add(request.size, alignment);
    if (!hole) {
        return NULL;
    }
    request.size = hole->size;
    struct span *span = carve(hole, &request, alignment);
    if (!span) {
        segment_trim(hole);
    }
    return span;
}

static struct span *take_locked(const struct span_request *request) {
    size_t alignment = max_size(request->alignment, SPAN_GRAIN);
    struct span *hole = free_span_find(request->size, alignment, true);
    bool wants_segment =
        request->growing && request->size >= OWN_SEGMENT_MIN_GROWING && segment_is_affordable();
    if (wants_segment && hole && free_span_idle(hole) < request->size / 2) {
        hole = NULL;
    }
    if (!hole && !wants_segment) {
        hole = free_span_find(request->size, alignment, false);
        wants_segment = max_size(request->size, alignment) >= OWN_SEGMENT_MIN;
    }
    if (!hole && wants_segment) {
        return take_from_new_segment(*request, alignment);
    }
    hole = hole ? hole : segment_extend(request->size, alignment);
    return hole ? carve(hole, request, alignment) : NULL;
}

struct span *span_take(const struct span_request *request) {
    lock_acquire(&span_lock);
    struct span *span = take_locked(request);
    if (span) {
        relaxed_store(&span->use, (uint8_t)request->use);
        if (request->use == SPAN_BLOCK || request->use == SPAN_UNITS) {
            relaxed_store(map_span(span->start), span);
        }
        if (request->use == SPAN_BLOCK) {
            huge_pages_witness(span);
        }
    }
    lock_release(&span_lock);
    return span;
}

static void give_locked(struct span *span) {
    enum span_use use = relaxed_load(&span->use);
    relaxed_store(&span->use, SPAN_INTERNAL);
    if (use != SPAN_POOL && use != SPAN_INTERNAL) {
        relaxed_store(map_span(span->start), NULL);
    }
    huge_pages_withdraw(span);
    bool may_have_cold_pages = use == SPAN_POOL || use == SPAN_UNITS;
    span->cold =
        may_have_cold_pages ? map_cold_bytes(range_inner(span_range(span), os_page_size)) : 0;
    free_span_add(span);
}

void span_give_chain(struct link *chain) {
    if (!chain) {
        return;
    }
    lock_acquire(&span_lock);
    while (chain) {
        struct span *span = CONTAINER_OF(chain, struct span, link);
        chain = chain->next;
        give_locked(span);
    }
    lock_release(&span_lock);
}

void span_give(struct span *span) {
    span->link.next = NULL;
    span_give_chain(&span->link);
}

static size_t room_behind(const struct span *span) {
    return span->after && span->after->is_free ? span->after->size : 0;
}

static bool grow_in_place(struct span *span, size_t needed, size_t wanted) {
    if (span->size + room_behind(span) < needed && needed < OWN_SEGMENT_MIN &&
        segment_ends_after(span)) {
        segment_extend(wanted - span->size, 0);
    }
    size_t room = room_behind(span);
    if (span->size + room < needed) {
        return false;
    }
    struct span_request request = {.size = min_size(wanted - span->size, room), .use = SPAN_BLOCK};
    huge_pages_witness(span);
    struct span *more = carve(span->after, &request, SPAN_GRAIN);
    if (!more) {
        return false;
    }
    huge_pages_inherit(span, more);
    span_absorb_next(span);
    return true;
}

bool span_grow(struct span *span, size_t needed, size_t wanted) {
    lock_acquire(&span_lock);
    bool grown = false;
    if (!span_is_segment(span)) {
        grown = grow_in_place(span, needed, wanted);
    } else if (segment_remap(span, wanted)) {
        huge_pages_consider_segment(span);
        grown = true;
    }
    lock_release(&span_lock);
    return grown;
}

void span_shrink(struct span *span, size_t size) {
    lock_acquire(&span_lock);
    huge_pages_withdraw(span);
    tail_free(span, size);
    lock_release(&span_lock);
}
