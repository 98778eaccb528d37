// Keeps free spans joined with their neighbours and sorted by size.
#include "span_free.h"

#include "footprint.h"
#include "record.h"

// To 8 GiB; the last bin also takes all that is bigger.
#define BIN_COUNT (20 * BUCKETS_PER_DOUBLING)
#define BIN_WORDS (BIN_COUNT / WORD_BITS)
// How many spans of a bin are compared, so that a search takes bounded time.
#define CANDIDATES 6
// Records kept at hand, since nearly every split or join needs or leaves one.
#define SPARE_RECORDS 32

struct bins {
    uint64_t filled[BIN_WORDS];
    struct link *spans[BIN_COUNT];
};

_Alignas(CACHE_LINE) struct lock span_lock;

LARGE struct {
    size_t total;
    struct link *spare_records;
    size_t spare_count;
    struct bins by_warmth[2];
} free_spans;

void span_visit_locks(lock_visitor *visit) {
    visit(&span_lock);
}

struct span *span_record_new(struct range range) {
    struct span *span = NULL;
    if (free_spans.spare_records) {
        span = CONTAINER_OF(free_spans.spare_records, struct span, link);
        free_spans.spare_records = span->link.next;
        free_spans.spare_count--;
    } else if (!(span = record_allocate(sizeof *span))) {
        return NULL;
    }
    *span = (struct span){.start = range.start, .size = range_size(range)};
    return span;
}

void span_record_delete(struct span *span) {
    if (free_spans.spare_count == SPARE_RECORDS) {
        record_free(span, sizeof *span);
        return;
    }
    span->link.next = free_spans.spare_records;
    free_spans.spare_records = &span->link;
    free_spans.spare_count++;
}

struct span *span_split(struct span *span, size_t size) {
    struct span *rest = span_record_new((struct range){span->start + size, span_range(span).end});
    if (rest) {
        rest->before = span;
        rest->after = span->after;
        if (span->after) {
            span->after->before = rest;
        }
        span->after = rest;
        span->size = size;
    }
    return rest;
}

void span_absorb_next(struct span *span) {
    struct span *next = span->after;
    span->size += next->size;
    span->after = next->after;
    if (span->after) {
        span->after->before = span;
    }
    span_record_delete(next);
}

static size_t bin_of(size_t size) {
    return size < SPAN_SLOT ? 0 : min_size(span_bucket(size), BIN_COUNT - 1);
}

size_t free_span_idle(const struct span *span) {
    return range_size(range_inner(span_range(span), os_page_size)) - span->cold;
}

size_t free_span_total(void) {
    return free_spans.total;
}

static void bin_insert(struct span *span) {
    size_t idle = free_span_idle(span);
    struct bins *bins = &free_spans.by_warmth[idle > 0];
    size_t bin = bin_of(span->size);
    list_push(&bins->spans[bin], &span->link);
    bitmap_assign(bins->filled, bin, true);
    span->is_free = true;
    free_spans.total += span->size;
    owner_add(&footprint.idle[IDLE_IN_SPANS], idle);
}

static void bin_remove(struct span *span) {
    size_t idle = free_span_idle(span);
    struct bins *bins = &free_spans.by_warmth[idle > 0];
    size_t bin = bin_of(span->size);
    list_remove(&span->link);
    bitmap_assign(bins->filled, bin, bins->spans[bin] != NULL);
    span->is_free = false;
    free_spans.total -= span->size;
    owner_sub(&footprint.idle[IDLE_IN_SPANS], idle);
}

struct span *free_span_find(size_t size, size_t alignment, bool warm) {
    const struct bins *bins = &free_spans.by_warmth[warm];
    for (size_t bin = bin_of(size); (bin = bitmap_next(bins->filled, BIN_WORDS, bin)) < BIN_COUNT;
         bin++) {
        struct span *best = NULL;
        struct link *link = bins->spans[bin];
        for (int tried = 0; link && tried < CANDIDATES; tried++, link = link->next) {
            struct span *span = CONTAINER_OF(link, struct span, link);
            if (align_up(span->start, alignment) + size <= span_range(span).end &&
                (!best || span->size < best->size)) {
                best = span;
                if (span->size == size) {
                    break;
                }
            }
        }
        if (best) {
            return best;
        }
    }
    return NULL;
}

// The highest bin below `end` that holds a span, or BIN_COUNT.
static size_t bin_below(const struct bins *bins, size_t end) {
    for (size_t word = align_up(end, WORD_BITS) / WORD_BITS; word--;) {
        uint64_t filled =
            bins->filled[word] & bit_range(0, min_size(end - word * WORD_BITS, WORD_BITS) - 1);
        if (filled) {
            return word * WORD_BITS + highest_bit(filled);
        }
    }
    return BIN_COUNT;
}

struct span *free_span_largest(bool warm) {
    const struct bins *bins = &free_spans.by_warmth[warm];
    size_t bin = bin_below(bins, BIN_COUNT);
    return bin < BIN_COUNT ? CONTAINER_OF(bins->spans[bin], struct span, link) : NULL;
}

struct span *free_span_roomiest(size_t size) {
    const struct bins *bins = &free_spans.by_warmth[true];
    struct span *best = NULL;
    size_t bin = BIN_COUNT;
    for (int tried = 0; tried < CANDIDATES && (bin = bin_below(bins, bin)) < BIN_COUNT; tried++) {
        struct span *span = CONTAINER_OF(bins->spans[bin], struct span, link);
        size_t room = free_span_idle(span) >> (span->before && span->before->is_growing);
        if (room >= size) {
            best = span;
            size = room;
        }
    }
    return best;
}

struct span *free_span_add(struct span *span) {
    if (span->after && span->after->is_free) {
        bin_remove(span->after);
        span->cold += span->after->cold;
        span_absorb_next(span);
    }
    if (span->before && span->before->is_free) {
        span = span->before;
        bin_remove(span);
        span->cold += span->after->cold;
        span_absorb_next(span);
    }
    bin_insert(span);
    return span;
}

// Shares cold bytes between what is left of a hole, and files that. Only the shorter is counted.
static void share_cold(size_t cold, struct span *front, struct span *back) {

    bool front_is_shorter = !front || (back && front->size < back->size);
    struct span *shorter = front_is_shorter ? front : back;
    struct span *longer = front_is_shorter ? back : front;
    if (shorter) {
        shorter->cold = cold ? map_cold_bytes(range_inner(span_range(shorter), os_page_size)) : 0;
        cold -= shorter->cold;
        bin_insert(shorter);
    }
    if (longer) {
        longer->cold = cold;
        bin_insert(longer);
    }
}

struct span *free_span_carve(struct span *hole, struct cut cut) {
    struct range part = cut.range;
    size_t cold = hole->cold;
    bin_remove(hole);
    struct span *front = part.start > hole->start ? hole : NULL;
    struct span *span = front ? span_split(hole, part.start - hole->start) : hole;
    struct span *back = NULL;
    if (span && span->size > range_size(part) && !(back = span_split(span, range_size(part)))) {
        if (front) {
            span_absorb_next(front);
        }
        span = NULL;
    }
    if (!span) {
        bin_insert(hole);
        return NULL;
    }
    span->cold = cut.cold;
    share_cold(cold - cut.cold, front, back);
    return span;
}
