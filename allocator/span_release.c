// Gives the idle pages of free spans back to the OS.
#include "footprint.h"
#include "span_free.h"

// Locked memory cannot be released. A few such spans are passed over; more means mlockall.
#define REFUSALS_TOLERATED 8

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
    span_shard_leave(span_shard_of(part));
    bool discarded = os_discard(pages);
    span_shard_enter(span_shard_of(part));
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
    for (struct span_shard *shard = span_shards; shard; shard = span_shard_next(shard)) {
        span_shard_enter(shard);
        while (shard->parts_in_flight) {
            part_return(CONTAINER_OF(shard->parts_in_flight, struct span, link));
        }
        span_shard_leave(shard);
    }
}

static size_t shard_release(struct span_shard *shard, size_t bytes) {
    struct span *refused[REFUSALS_TOLERATED];
    size_t refusals = 0;
    size_t released = 0;
    span_shard_enter(shard);
    while (released < bytes && refusals < REFUSALS_TOLERATED) {
        struct span *hole = free_span_largest(shard, true);
        struct span *part =
            hole ? free_span_carve(hole, cut_of(hole, part_to_release(hole, bytes - released)))
                 : NULL;
        if (!part) {
            break;
        }
        size_t resident = part->size - part->cold;
        list_push(&shard->parts_in_flight, &part->link);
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
    span_shard_leave(shard);
    return released;
}

// The idlest shard first: the others are more likely to be using what they have.
size_t span_release(size_t bytes) {
    size_t released = 0;
    for (uint64_t visited = 0; released < bytes;) {
        struct span_shard *idlest = NULL;
        size_t most = 0;
        for (struct span_shard *shard = span_shards; shard; shard = span_shard_next(shard)) {
            size_t idle = relaxed_load(&shard->idle);
            if (idle > most && !(visited >> span_shard_index(shard) & 1)) {
                idlest = shard;
                most = idle;
            }
        }
        if (!idlest) {
            break;
        }
        visited |= 1ULL << span_shard_index(idlest);
        released += shard_release(idlest, bytes - released);
    }
    return released;
}
