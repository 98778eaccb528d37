#include "objects/layout.h"

#include "objects/buffer.h"

#include <binned/objects/object.h>

enum {
    LONGEST_UNROLLED = 64, // a shorter fixed array becomes one part for each element
    DEEPEST_NESTING = 32,
};

// Where a field is being added.
struct context {
    size_t offset;  // of the struct that declares it
    bool transient; // whether a field around it is
    unsigned depth; // how many are around it
};

static bool field_add(struct layout *layout, const bnd_field *field, struct context context);

static bool part_add(struct layout *layout, struct part part) {
    struct part *last = layout->count ? &layout->parts[layout->count - 1] : NULL;
    bool merges = last && last->kind == PART_BYTES && part.kind == PART_BYTES &&
                  last->transient == part.transient && !layout->after_native;
    layout->after_native = false;
    layout->has_references |= part.kind == PART_REF;
    layout->has_buffers |= part.kind == PART_STRING;
    layout->needs_parts |= part.kind != PART_BYTES || part.transient;
    if (merges) {
        last->size = part.offset + part.size - last->offset;
        return true;
    }
    if (!vector_reserve(&layout->parts, &layout->capacity, layout->count + 1, sizeof part)) {
        return false;
    }
    if (layout->first_buffer == layout->count && part.kind != PART_STRING && !part.element) {
        layout->first_buffer++;
    }
    layout->parts[layout->count++] = part;
    return true;
}

// Adds one element of the field at context.offset.
static bool element_add(struct layout *layout, const bnd_field *field, struct context context) {
    static const enum part_kind part_kinds[] = {
        [BND_KIND_VALUE] = PART_BYTES, [BND_KIND_POINTER] = PART_BYTES,
        [BND_KIND_REF] = PART_REF,     [BND_KIND_SUBOBJECT] = PART_REF,
        [BND_KIND_WEAK] = PART_WEAK,   [BND_KIND_STRING] = PART_STRING,
    };
    if (field->kind == BND_KIND_NATIVE) {
        layout->native_count += !layout->after_native;
        if (layout->native_count <= MOST_NATIVE_RANGES) {
            struct native_range *range = &layout->natives[layout->native_count - 1];
            range->start = layout->after_native ? range->start : context.offset;
            range->end = context.offset + field->size;
        }
        layout->has_natives = layout->needs_parts = layout->after_native = true;
        return true;
    }
    if (field->kind != BND_KIND_NESTED) {
        return part_add(layout, (struct part){part_kinds[field->kind], context.transient,
                                              context.offset, field->size, .field = field});
    }
    const bnd_struct *nested = field->nested();
    for (size_t index = 0; index < nested->field_count; index++) {
        if (!field_add(layout, &nested->fields[index], context)) {
            return false;
        }
    }
    return true;
}

static bool sequence_add(struct layout *layout, const bnd_field *field, struct context context) {
    struct layout *element = bnd_calloc(1, sizeof *element);
    struct part part = {PART_SEQUENCE, context.transient, context.offset, .field = field,
                        .element = element};
    if (!element || !part_add(layout, part)) {
        bnd_free(element);
        return false;
    }
    if (!element_add(element, field, (struct context){.depth = context.depth})) {
        return false;
    }
    if (element->has_natives && field->shape == BND_SHAPE_ARRAY) {
        bnd_private_fail("field %s: a growable array moves, so it cannot hold native members",
                         field->name);
    }
    layout->has_sequences = true;
    layout->has_references |= element->has_references;
    layout->has_buffers |= element->has_buffers || field->shape == BND_SHAPE_ARRAY;
    layout->has_natives |= element->has_natives;
    layout->native_count += element->has_natives ? MOST_NATIVE_RANGES + 1 : 0;
    return true;
}

static bool field_add(struct layout *layout, const bnd_field *field, struct context context) {
    if (context.depth == DEEPEST_NESTING) {
        bnd_private_fail("field %s: a struct cannot hold itself; make it a class", field->name);
    }
    if (context.depth && (field->shape == BND_SHAPE_TAIL || field->kind == BND_KIND_SUBOBJECT)) {
        bnd_private_fail("field %s: only a class can have a tail or a subobject", field->name);
    }
    if (field->kind == BND_KIND_SUBOBJECT && field->shape != BND_SHAPE_SINGLE) {
        bnd_private_fail("field %s: a subobject cannot be an array", field->name);
    }
    context.offset += field->offset;
    context.transient |= field->transient && field->kind != BND_KIND_SUBOBJECT;
    context.depth++;
    if (field->shape > BND_SHAPE_FIXED || field->length > LONGEST_UNROLLED) {
        return sequence_add(layout, field, context);
    }
    for (size_t index = 0; index < field->length; index++, context.offset += field->size) {
        if (!element_add(layout, field, context)) {
            return false;
        }
    }
    return true;
}

bool layout_add(struct layout *layout, const bnd_field *field) {
    return field_add(layout, field, (struct context){0});
}

#define FOR_PARTS_FROM(part, layout, first)                               \
    for (const struct part *parts = (layout)->parts,                      \
                           *end = parts ? parts + (layout)->count : NULL, \
                           *at = parts ? parts + (first) : NULL;          \
         ((part) = at) != end; at++)
#define FOR_EACH_PART(part, layout) FOR_PARTS_FROM(part, layout, 0)

void layout_free(struct layout *layout) {
    const struct part *part;
    FOR_EACH_PART(part, layout) {
        if (part->element) {
            layout_free(part->element);
            bnd_free(part->element);
        }
    }
    bnd_free(layout->parts);
}

// Looks in the arrays that the elements own. A program mostly goes through elements in order, so
// the search starts where the last one ended.
static const struct part *span_find_deeper(const struct part *part, struct span span,
                                           const void *address) {
    size_t start = load_relaxed(&part->element->last_found);
    for (size_t tried = 0; tried < span.count; tried++) {
        size_t index =
            (start + (tried % 2 ? (tried + 1) / 2 : span.count - tried / 2)) % span.count;
        const struct part *found =
            layout_find_inside(part->element, span.items + index * part->field->size, address);
        if (found) {
            store_relaxed(&part->element->last_found, index);
            return found;
        }
    }
    return NULL;
}

const struct part *layout_find_inside(const struct layout *layout, const void *base,
                                      const void *address) {
    const struct part *part;
    FOR_EACH_PART(part, layout) {
        struct span span = part->element ? part_span(part, base) : (struct span){0};
        size_t size = part->field->size;
        size_t distance = (uintptr_t)address - (uintptr_t)span.items;
        if (part->element && distance < span.count * size) {
            return layout_find(part->element, span.items + distance / size * size, address);
        }
    }
    const struct part *found = NULL;
    FOR_EACH_PART(part, layout) {
        if (!found && part->element && part->element->has_sequences) {
            found = span_find_deeper(part, part_span(part, base), address);
        }
    }
    return found;
}

void span_visit(const struct part *part, struct span span, bnd_tracer *tracer) {
    for (size_t index = 0; part->element->has_references && index < span.count; index++) {
        layout_visit(part->element, span.items + index * part->field->size, tracer);
    }
}

void layout_visit(const struct layout *layout, void *base, bnd_tracer *tracer) {
    const struct part *part;
    FOR_EACH_PART(part, layout) {
        if (part->kind == PART_REF) {
            tracer->bnd_visit(tracer, (bnd_object **)((char *)base + part->offset));
        } else if (part->kind == PART_SEQUENCE) {
            span_visit(part, part_span(part, base), tracer);
        }
    }
}

void span_release(const struct part *part, struct span span) {
    for (size_t index = 0; part->element->has_buffers && index < span.count; index++) {
        layout_release(part->element, span.items + index * part->field->size);
    }
}

static inline void sequence_release(const struct part *part, char *address) {
    if (unlikely(part->element->has_buffers)) {
        span_release(part, field_span(part->field, address));
    }
    if (part->field->shape == BND_SHAPE_ARRAY) {
        array_free(part->field, (bnd_private_array *)address);
    }
}

void layout_release(const struct layout *layout, void *base) {
    const struct part *part;
    FOR_PARTS_FROM(part, layout, layout->first_buffer) {
        char *address = (char *)base + part->offset;
        if (part->kind == PART_STRING) {
            string_free(part->field, (const char **)address);
        } else if (part->kind == PART_SEQUENCE) {
            sequence_release(part, address);
        }
    }
}

size_t layout_buffer_bytes(const struct layout *layout, const void *base) {
    size_t bytes = 0;
    const struct part *part;
    FOR_EACH_PART(part, layout) {
        const void *address = (const char *)base + part->offset;
        if (part->kind == PART_STRING) {
            bytes += string_bytes(part->field, address);
        } else if (part->kind == PART_SEQUENCE) {
            struct span span = part_span(part, base);
            for (size_t index = 0; part->element->has_buffers && index < span.count; index++) {
                bytes += layout_buffer_bytes(part->element, span.items + index * part->field->size);
            }
            if (part->field->shape == BND_SHAPE_ARRAY) {
                bytes += array_bytes(part->field, address);
            }
        }
    }
    return bytes;
}

static bool sequence_copy(const struct part *part, char *to, struct span from, const char *defaults,
                          struct copier *copier) {
    size_t size = part->field->size;
    if (part->field->shape == BND_SHAPE_ARRAY) {
        bnd_private_array *array = (bnd_private_array *)to;
        sequence_release(part, to);
        if (from.count && !array_reallocate(copier->owner, part->field, array, from.count)) {
            return false;
        }
        array->count = from.count;
        if (from.count && part->element->needs_parts) {
            memset(array->items, 0, from.count * size);
        }
    }
    struct span span = field_span(part->field, to);
    size_t count = size_min(span.count, from.count);
    if (count && !part->element->needs_parts) {
        memcpy(span.items, from.items, count * size);
        return true;
    }
    for (size_t offset = 0; offset < count * size; offset += size) {
        if (!layout_copy(part->element, span.items + offset, from.items + offset,
                         defaults ? defaults + offset : NULL, copier)) {
            return false;
        }
    }
    return true;
}

static bnd_object *reference_copy(bnd_object *target, struct copier *copier) {
    return target && copier->remap ? copier->remap(copier, target) : target;
}

static bool weak_copy(bnd_weak *to, bnd_weak from, struct copier *copier) {
    bnd_object *target = from.id ? bnd_weak_get(from) : NULL;
    bnd_object *copy = reference_copy(target, copier);
    *to = copy == target ? from : bnd_weak_of(copy);
    return to->id || !copy;
}

static inline bool part_copy(const struct part *part, char *to, const char *from,
                             const char *defaults, struct copier *copier) {
    switch (part->kind) {
    case PART_BYTES:
        memcpy(to, from, part->size);
        return true;
    case PART_STRING:
        return string_assign(copier->owner, part->field, (const char **)to,
                             *(const char *const *)from);
    case PART_REF:
        *(bnd_object **)to = reference_copy(*(bnd_object *const *)from, copier);
        bnd_barrier(copier->owner, *(bnd_object **)to);
        return true;
    case PART_WEAK:
        return weak_copy((bnd_weak *)to, *(const bnd_weak *)from, copier);
    default:
        return sequence_copy(part, to, field_span(part->field, from),
                             part->field->shape == BND_SHAPE_FIXED ? defaults : NULL, copier);
    }
}

bool layout_copy(const struct layout *layout, void *to, const void *from, const void *defaults,
                 struct copier *copier) {
    const struct part *part;
    FOR_EACH_PART(part, layout) {
        bool dropped = part->transient && copier->drops_transient;
        const char *source = dropped ? defaults : from;
        const char *usual = defaults ? (const char *)defaults + part->offset : NULL;
        bool took_default = copier->takes_default;
        copier->takes_default |= dropped;
        if (source &&
            !part_copy(part, (char *)to + part->offset, source + part->offset, usual, copier)) {
            return false;
        }
        copier->takes_default = took_default;
    }
    return true;
}
