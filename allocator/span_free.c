// Keeps free spans joined with their neighbours and sorted by size.
#include "span_free.h"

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

LARGE struct bins free_spans[SHARD_LIMIT][2]; // cold and warm

struct span *span_record_new(struct span_shard *shard, struct range range) {
    struct span *span = NULL;
    if (shard->spare_records) {
        span = CONTAINER_OF(shard->spare_records, struct span, link);
        shard->spare_records = span->link.next;
        shard->spare_count--;
    } else if (!(span = record_allocate(span_shard_index(shard), sizeof *span))) {
        return NULL;
    }
    *span = (struct span){
        .start = range.start, .size = range_size(range), .shard = (uint8_t)span_shard_index(shard)};
    return span;
}

void span_record_delete(struct span *span) {
    struct span_shard *shard = span_shard_of(span);
    if (shard->spare_count == SPARE_RECORDS) {
        record_free(span, sizeof *span);
        return;
    }
    span->link.next = shard->spare_records;
    shard->spare_records = &span->link;
    shard->spare_count++;
}

struct span *span_split(struct span *span, size_t size) {
    struct span *rest = span_record_new(span_shard_of(span),
                                        (struct range){span->start + size, span_range(span).end});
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

static void bin_insert(struct span *span) {
    size_t idle = free_span_idle(span);
    struct bins *bins = &free_spans[span->shard][idle > 0];
    size_t bin = bin_of(span->size);
    list_push(&bins->spans[bin], &span->link);
    bitmap_assign(bins->filled, bin, true);
    span->is_free = true;
    span_shard_of(span)->free_bytes += span->size;
    owner_add(&span_shard_of(span)->idle, idle);
}

static void bin_remove(struct span *span) {
    size_t idle = free_span_idle(span);
    struct bins *bins = &free_spans[span->shard][idle > 0];
    size_t bin = bin_of(span->size);
    list_remove(&span->link);
    bitmap_assign(bins->filled, bin, bins->spans[bin] != NULL);
    span->is_free = false;
    span_shard_of(span)->free_bytes -= span->size;
    owner_sub(&span_shard_of(span)->idle, idle);
}

struct span *free_span_find(const struct span_shard *shard, size_t size, size_t alignment,
                            bool warm) {
    const struct bins *bins = &free_spans[span_shard_index(shard)][warm];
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

struct span *free_span_largest(const struct span_shard *shard, bool warm) {
    const struct bins *bins = &free_spans[span_shard_index(shard)][warm];
    size_t bin = bin_below(bins, BIN_COUNT);
    return bin < BIN_COUNT ? CONTAINER_OF(bins->spans[bin], struct span, link) : NULL;
}

struct span *free_span_roomiest(const struct span_shard *shard, size_t size) {
    const struct bins *bins = &free_spans[span_shard_index(shard)][true];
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
