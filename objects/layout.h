// A class's or struct's fields, flattened into the parts that copying, freeing and marking need.
#pragma once

#include "objects/base.h"

enum part_kind {
    PART_BYTES, // neighbouring values, merged
    PART_STRING,
    PART_REF,
    PART_WEAK,
    PART_SEQUENCE, // a growable array, a tail, or a long fixed array
};

enum { POCKET_STEP = 16, POCKET_SIZES = 8 };

struct part {
    enum part_kind kind;
    bool transient;
    size_t offset;
    size_t size;            // for PART_BYTES
    const bnd_field *field; // the first that it covers
    struct layout *element; // for PART_SEQUENCE
    uint8_t
        needs[POCKET_SIZES]; // how many observed instances would have filled each size of pocket
};

enum { MOST_NATIVE_RANGES = 4 };

struct layout {
    struct part *parts;
    size_t count;
    size_t capacity;
    size_t first_buffer; // no part before this one is a string or a sequence
    size_t last_found;   // for an element's layout: which element a search last ended in
    // Where the native members lie. A count past the limit means that they are not all listed.
    struct native_range {
        size_t start, end;
    } natives[MOST_NATIVE_RANGES];
    size_t native_count;
    bool has_references;
    bool has_sequences;
    bool has_buffers;  // strings or growable arrays
    bool has_natives;  // members that a copy must leave alone
    bool needs_parts;  // a copy cannot simply take all the bytes
    bool after_native; // while building: the next bytes may not merge with the last part
};

// The elements of a field.
struct span {
    char *items;
    size_t count;
};

// How to copy.
struct copier {
    bnd_object *owner;    // of the destination
    bool drops_transient; // false when the source is a default object
    bool takes_default;   // whether the part being copied is a dropped one's default
    // What a reference to `target` becomes. NULL if references stay as they are.
    bnd_object *(*remap)(struct copier *copier, bnd_object *target);
};

// Returns false if memory ran out. A field that cannot work stops the program.
bool layout_add(struct layout *layout, const bnd_field *field);
void layout_free(struct layout *layout);

// As layout_find, for an address inside an element of a sequence.
const struct part *layout_find_inside(const struct layout *layout, const void *base,
                                      const void *address);
// Reports every reference.
void layout_visit(const struct layout *layout, void *base, bnd_tracer *tracer);
// Frees the strings and arrays, and leaves them empty.
void layout_release(const struct layout *layout, void *base);
size_t layout_buffer_bytes(const struct layout *layout, const void *base);
// Overwrites `to`. Transient parts come from `defaults`, unless that is NULL. After a failure, `to`
// can still be visited and released.
bool layout_copy(const struct layout *layout, void *to, const void *from, const void *defaults,
                 struct copier *copier);

// These work on the elements of a PART_SEQUENCE.
void span_visit(const struct part *part, struct span span, bnd_tracer *tracer);
void span_release(const struct part *part, struct span span);

static inline size_t field_tail_items_offset(const bnd_field *field) {
    return round_up(sizeof(size_t), field->alignment);
}

// `address` is the field's own.
static inline struct span field_span(const bnd_field *field, const void *address) {
    char *bytes = (char *)address;
    switch (field->shape) {
    case BND_SHAPE_ARRAY:
        return (struct span){*(char **)bytes, ((size_t *)bytes)[1]};
    case BND_SHAPE_TAIL:
        return (struct span){bytes + field_tail_items_offset(field), *(size_t *)bytes};
    default:
        return (struct span){bytes, field->length};
    }
}

static inline struct span part_span(const struct part *part, const void *base) {
    return field_span(part->field, (const char *)base + part->offset);
}

static inline struct span span_slice(const struct part *part, struct span span, size_t from,
                                     size_t count) {
    return (struct span){span.items + from * part->field->size, count};
}

// The string or growable array at this address. NULL if there is none.
static inline const struct part *layout_find(const struct layout *layout, const void *base,
                                             const void *address) {
    size_t offset = (uintptr_t)address - (uintptr_t)base;
    for (size_t index = layout->first_buffer; index < layout->count; index++) {
        const struct part *part = &layout->parts[index];
        if (part->offset == offset &&
            (part->kind != PART_SEQUENCE || part->field->shape == BND_SHAPE_ARRAY)) {
            return part;
        }
    }
    return layout_find_inside(layout, base, address);
}
