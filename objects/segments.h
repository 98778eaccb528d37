// An array that grows without moving: growing never pauses to copy, and readers need no lock.
#pragma once

#include "objects/base.h"

enum { SEGMENT_FIRST_SHIFT = 4, SEGMENT_COUNT = 36 };

struct segments {
    char *parts[SEGMENT_COUNT]; // each twice as long as the one before
};

static inline unsigned segments_part(size_t index) {
    return bits_highest(index + (1 << SEGMENT_FIRST_SHIFT)) - SEGMENT_FIRST_SHIFT;
}

static inline size_t segments_part_length(unsigned part) {
    return (size_t)1 << (part + SEGMENT_FIRST_SHIFT);
}

static inline void *segments_at(const struct segments *segments, size_t index, size_t item_size) {
    unsigned part = segments_part(index);
    size_t first = segments_part_length(part) - segments_part_length(0);
    return segments->parts[part] + (index - first) * item_size;
}

// Makes `index` valid. Its contents are undefined, since clearing a whole part would be a pause.
static inline bool segments_reserve(struct segments *segments, size_t index, size_t item_size) {
    unsigned part = segments_part(index);
    if (!segments->parts[part]) {
        segments->parts[part] = bnd_malloc(segments_part_length(part) * item_size);
    }
    return segments->parts[part];
}

static inline void segments_free(struct segments *segments) {
    for (unsigned part = 0; part < SEGMENT_COUNT; part++) {
        bnd_free(segments->parts[part]);
        segments->parts[part] = NULL;
    }
}
