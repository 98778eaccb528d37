// The span heap's inside: its free spans and its segments. Callers hold the shard's lock.
#pragma once

#include "span_shard.h"

// The best fit, or NULL. A warm span has resident pages, and so saves faults.
struct span *free_span_find(const struct span_shard *shard, size_t size, size_t alignment,
                            bool warm);
struct span *free_span_largest(const struct span_shard *shard, bool warm);
// Among the largest, the one that gives a growing block most resident room: `size` at least.
struct span *free_span_roomiest(const struct span_shard *shard, size_t size);

// Bytes of whole resident pages in one.
size_t free_span_idle(const struct span *span);

// Files a span, whose `cold` is set, as free, and returns what it became with its neighbours.
struct span *free_span_add(struct span *span);

// A part of a free span.
struct cut {
    struct range range;
    size_t cold; // in the pages that it touches
};

INLINE struct cut cut_of(const struct span *hole, struct range part) {
    return (struct cut){part, hole->cold ? map_cold_bytes(range_outer(part, os_page_size)) : 0};
}

// Returns the part, held and with `cold` set. Unless it is whole pages, the caller must mark the
// pages that it touches resident before it unlocks.
// Returns NULL, and changes nothing, if there is no memory for records.
struct span *free_span_carve(struct span *hole, struct cut cut);

// Books the whole pages of a held span, whose `cold` is set, as given to the OS.
void span_note_discarded(struct span *span);

// A held span with no neighbours, or NULL.
struct span *span_record_new(struct span_shard *shard, struct range range);
void span_record_delete(struct span *span);
// Cuts a held span in two and returns the second part, or NULL.
struct span *span_split(struct span *span, size_t size);
// Makes the held span behind this one part of it.
void span_absorb_next(struct span *span);

// A segment is a run of spans in mapped memory. The main shard has one that grows upwards, at its
// frontier.

// Maps more memory for the shard, and returns a free span in which the request fits, or NULL.
struct span *segment_extend(struct span_shard *shard, size_t size, size_t alignment);
// The same in a segment of its own, which mremap can later move.
struct span *segment_add(struct span_shard *shard, size_t size, size_t alignment);
// Whether one more segment keeps the process far below vm.max_map_count.
bool segment_is_affordable(void);
// Whether nothing but free memory lies between this span and the frontier.
bool segment_ends_after(const struct span *span);
// Enlarges a block that is a whole segment, where it is or elsewhere, without copying.
bool segment_remap(struct span *span, size_t size);
// Unmaps what is cold of a free span, if that is a whole segment or a long end of one.
// When addresses are scarce, any long part will do.
void segment_trim(struct span *hole);

// Unmaps a free span, warm or not, if it is a whole segment.
void segment_drop(struct span *hole);

INLINE bool span_is_segment(const struct span *span) {
    return !span->before && !span->after;
}
