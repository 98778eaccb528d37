// Gives the idle pages of free spans back to the OS.
#include "footprint.h"
#include "span_free.h"

// Locked memory cannot be released. A few such spans are passed over; more means mlockall.
#define REFUSALS_TOLERATED 8

// Held by threads that are releasing them.
static struct link *parts_in_flight;

// The end of the hole, since blocks are carved from the start. It is cut at a huge page's edge
// where it can be, so that what stays keeps its huge pages.
static struct range part_to_release(const struct span *hole, size_t bytes) {
    struct range pages = range_inner(span_range(hole), os_page_size);
    // A remnant would keep a segment mapped.
    struct range part = map_resident_tail(pages, bytes + bytes / 8);
    if (bytes >= HUGE_PAGE_SIZE) {
        part = range_overlap(pages, range_outer(part, HUGE_PAGE_SIZE));
    }
    return part;
}

void span_note_discarded(struct span *span) {
    struct range pages = range_inner(span_range(span), os_page_size);
    map_set_resident(pages, false);
    footprint_credit(free_span_idle(span));
    span->cold = range_size(pages);
}

// Holds the part, so that nobody is given it, and drops the lock while the kernel works.
static bool part_discard(struct span *part) {
    struct range pages = span_range(part);
    lock_release(&span_lock);
    bool discarded = os_discard(pages);

    lock_acquire(&span_lock);
    if (discarded) {
        span_note_discarded(part);
    }
    return discarded;
}

static struct span *part_return(struct span *part) {
    list_remove(&part->link);
    return free_span_add(part);
}

void span_recover_after_fork(void) {
    while (parts_in_flight) {
        part_return(CONTAINER_OF(parts_in_flight, struct span, link));
    }
}

size_t span_release(size_t bytes) {
    struct span *refused[REFUSALS_TOLERATED];
    size_t refusals = 0;
    size_t released = 0;
    lock_acquire(&span_lock);
    while (released < bytes && refusals < REFUSALS_TOLERATED) {
        struct span *hole = free_span_largest(true);
        struct span *part =
            hole ? free_span_carve(hole, cut_of(hole, part_to_release(hole, bytes - released)))
                 : NULL;
        if (!part) {
            break;
        }
        size_t resident = part->size - part->cold;
        list_push(&parts_in_flight, &part->link);
        if (part_discard(part)) {
            released += resident;
            struct range pages = span_range(part);
            hole = part_return(part);
            map_discard_spans(span_range(hole), pages);
            segment_trim(hole);
        } else {
            refused[refusals++] = part;
        }
    }
    while (refusals) {
        segment_drop(part_return(refused[--refusals]));
    }
    lock_release(&span_lock);
    return released;
}
