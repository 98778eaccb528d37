#include "objects/buffer.h"

#include "objects/object.h"

enum { FIRST_CAPACITY = 4 };

static inline void owner_gets_block(bnd_object *owner, size_t bytes) {
    mutator.blocks++;
    mutator_account((ptrdiff_t)bytes);
    spot_needs_finish(spot_of(owner), DUTY_BUFFERS);
    if (unlikely(heap.stage == STAGE_DESTROYING) && object_is_dead(owner)) {
        heap.dead_got_buffer = true;
    }
}

bool array_reallocate(bnd_object *owner, const bnd_field *field, bnd_private_array *array,
                      size_t capacity) {
    size_t bytes;
    if (__builtin_mul_overflow(capacity, field->size, &bytes)) {
        return fail_with(ENOMEM);
    }
    struct pocket pocket = pocket_find(owner, array);
    bool fits = capacity <= pocket.capacity;
    bool usual = field->alignment <= __alignof__(max_align_t);
    bool resized = !fits && usual && array_has_block(array);
    size_t size = size_max(bytes, 1);
    char *items = fits      ? (char *)owner + pocket.offset
                  : resized ? bnd_realloc(array->items, size)
                  : usual   ? bnd_malloc(size)
                            : bnd_aligned_alloc(field->alignment, size);
    if (!items) {
        return false;
    }
    size_t count = array->count;
    if (resized) {
        bytes -= array->capacity * field->size;
    } else if (array->items) {
        memmove(items, array->items, count * field->size);
        array_free(field, array);
    }
    *array = (bnd_private_array){items, count, capacity};
    if (!fits) {
        owner_gets_block(owner, bytes);
    }
    return true;
}

bool string_assign(bnd_object *owner, const bnd_field *field, const char **slot, const char *text) {
    if (string_is_owned(field, text)) {
        size_t bytes = strlen(text) + 1;
        struct pocket pocket = pocket_find(owner, slot);
        char *copy = bytes <= pocket.size ? (char *)owner + pocket.offset : bnd_malloc(bytes);
        if (!copy) {
            return false;
        }
        text = memmove(copy, text, bytes);
        if (bytes > pocket.size) {
            owner_gets_block(owner, bytes);
        }
    }
    string_free(field, slot);
    *slot = text;
    return true;
}

static ALWAYS_INLINE const struct part *part_at(const void *owner, const void *address,
                                                enum part_kind kind) {
    object_check(owner, "a store");
    const struct part *part = layout_find(&type_of(owner)->layout, owner, address);
    if (unlikely(!part || part->kind != kind)) {
        bnd_private_fail("a store names a string or array that is not a declared field of class %s",
                         type_name_of(owner));
    }
    if (unlikely(object_is_class_default(owner))) {
        type_defaults_buffer(type_of(owner));
    }
    return part;
}

static void range_check(const void *owner, const struct part *part, const bnd_private_array *array,
                        size_t index, size_t count) {
    if (unlikely(index > array->count || count > array->count - index)) {
        bnd_private_fail("index %zu is out of range in %s.%s, which has %zu elements",
                         count ? size_max(index, array->count) : index, type_name_of(owner),
                         part->field->name, array->count);
    }
}

static struct span array_slice(const struct part *part, const bnd_private_array *array, size_t from,
                               size_t count) {
    return span_slice(part, (struct span){array->items, array->count}, from, count);
}

static NEVER_INLINE bool string_set_slowly(void *owner, const char **slot, const char *text) {
    return string_assign(owner, part_at(owner, slot, PART_STRING)->field, slot, text);
}

// The text may lie in the pocket itself.
static ALWAYS_INLINE void text_move(char *to, const char *from, size_t bytes) {
    uint64_t first;
    uint64_t last;
    if (bytes - sizeof first > sizeof last) {
        memmove(to, from, bytes);
        return;
    }
    memcpy(&first, from, sizeof first);
    memcpy(&last, from + bytes - sizeof last, sizeof last);
    memcpy(to, &first, sizeof first);
    memcpy(to + bytes - sizeof last, &last, sizeof last);
}

bool bnd_private_string_store(void *owner, const char **slot, const char *text, size_t bytes) {
    object_check(owner, "a store");
    struct pocket pocket = pocket_find(owner, slot);
    if (!bytes || bytes > pocket.size || pocket.capacity ||
        (*slot && chunk_has_duty(chunk_of(owner), DUTY_BUFFERS))) {
        return string_set_slowly(owner, slot, text);
    }
    char *room = (char *)owner + pocket.offset;
    *slot = room;
    text_move(room, text, bytes);
    return true;
}

static bool array_make_room(void *owner, const bnd_field *field, bnd_private_array *array,
                            size_t needed) {
    size_t in_pocket = pocket_find(owner, array).capacity;
    size_t doubled = size_max(2 * array->capacity, FIRST_CAPACITY);
    return array_reallocate(owner, field, array,
                            needed <= in_pocket ? in_pocket : size_max(needed, doubled));
}

static NEVER_INLINE bool array_grow_slowly(void *owner, bnd_private_array *array) {
    const struct part *part = part_at(owner, array, PART_SEQUENCE);
    return array_make_room(owner, part->field, array, array->count + 1);
}

bool bnd_private_array_grow(void *owner, bnd_private_array *array) {
    object_check(owner, "a store");
    struct pocket pocket = pocket_find(owner, array);
    if (array->items || !pocket.capacity) {
        return array_grow_slowly(owner, array);
    }
    array->capacity = pocket.capacity;
    array->items = (char *)owner + pocket.offset;
    return true;
}

bool bnd_private_array_reserve(void *owner, bnd_private_array *array, size_t capacity) {
    const struct part *part = part_at(owner, array, PART_SEQUENCE);
    return capacity <= array->capacity || array_reallocate(owner, part->field, array, capacity);
}

void bnd_private_array_shrink(void *owner, bnd_private_array *array, size_t capacity) {
    const struct part *part = part_at(owner, array, PART_SEQUENCE);
    capacity = size_max(capacity, array->count);
    if (capacity == 0) {
        array_free(part->field, array);
    } else if (capacity < array->capacity) {
        array_reallocate(owner, part->field, array, capacity);
    }
}

// The marker scans from the front, so elements that move towards the back cannot escape it.
bool bnd_private_array_open(void *owner, bnd_private_array *array, size_t index, size_t count) {
    const struct part *part = part_at(owner, array, PART_SEQUENCE);
    range_check(owner, part, array, index, 0);
    size_t needed;
    if (count == 0) {
        return true;
    }
    if (__builtin_add_overflow(array->count, count, &needed)) {
        return fail_with(ENOMEM);
    }
    if (needed > array->capacity && !array_make_room(owner, part->field, array, needed)) {
        return false;
    }
    size_t size = part->field->size;
    char *gap = array->items + index * size;
    if (index < array->count) {
        memmove(gap + count * size, gap, (array->count - index) * size);
    }
    memset(gap, 0, count * size);
    array->count = needed;
    return true;
}

// `count` elements have gone from `index`. Of those that moved up, the marker can only have missed
// the ones that crossed into an earlier slice.
static void shift_report(void *owner, const struct part *part, const bnd_private_array *array,
                         size_t index, size_t count) {
    struct storer storer = storer_for(owner);
    size_t crossed = size_min(count, SLICE_LENGTH);
    for (size_t edge = round_up(index + 1, SLICE_LENGTH); edge - crossed < array->count;
         edge += SLICE_LENGTH) {
        size_t from = edge - crossed;
        span_visit(part, array_slice(part, array, from, size_min(crossed, array->count - from)),
                   &storer.tracer);
    }
}

void bnd_private_array_remove(void *owner, bnd_private_array *array, size_t index, size_t count) {
    const struct part *part = part_at(owner, array, PART_SEQUENCE);
    range_check(owner, part, array, index, count);
    if (count == 0) {
        return;
    }
    struct span gap = array_slice(part, array, index, count);
    span_release(part, gap);
    array->count -= count;
    size_t size = part->field->size;
    memmove(gap.items, gap.items + count * size, (array->count - index) * size);
    if (part->element->has_references) {
        bnd_barrier(owner, NULL);
        if (heap.stage == STAGE_MARKING && index < array->count) {
            shift_report(owner, part, array, index, count);
        }
    }
}

void bnd_private_array_remove_swap(void *owner, bnd_private_array *array, size_t index) {
    const struct part *part = part_at(owner, array, PART_SEQUENCE);
    range_check(owner, part, array, index, 1);
    struct span gap = array_slice(part, array, index, 1);
    span_release(part, gap);
    array->count--;
    memmove(gap.items, array_slice(part, array, array->count, 1).items, part->field->size);
    bnd_barrier(owner, NULL);
    if (index < array->count) {
        struct storer storer = storer_for(owner);
        span_visit(part, gap, &storer.tracer);
    }
}

bool bnd_private_array_resize(void *owner, bnd_private_array *array, size_t count) {
    if (count > array->count) {
        return bnd_private_array_open(owner, array, array->count, count - array->count);
    }
    bnd_private_array_remove(owner, array, count, array->count - count);
    return true;
}
