#include "objects/pocket.h"

#include "objects/bin.h"
#include "objects/buffer.h"
#include "objects/hash.h"
#include "objects/object.h"

enum {
    SAMPLES_PER_CHUNK = 4,
    SAMPLES_PER_DECISION = 32,
    MOST_POCKET_BYTES = POCKET_STEP * POCKET_SIZES, // in one slot
    OUTLIER_DIVISOR = 8,                            // a pocket need not fit this share of its users
    LARGEST_POCKETED_CLASS = LARGEST_POCKETED_SLOT / 2,
};

static bool part_may_have_pocket(const struct part *part) {
    return part->offset / sizeof(void *) < WORD_BITS &&
           (part->kind == PART_STRING || (part->element && part->field->shape == BND_SHAPE_ARRAY &&
                                          part->field->alignment <= sizeof(void *)));
}

static size_t part_needed_bytes(const struct part *part, const bnd_object *object) {
    if (part->kind != PART_STRING) {
        return part_span(part, object).count * part->field->size;
    }
    const char *text = *(const char *const *)((const char *)object + part->offset);
    return string_is_owned(part->field, text) ? strnlen(text, MOST_POCKET_BYTES) + 1 : 0;
}

// 0 unless half of the observed instances would have used a pocket. Starts the count afresh.
static size_t part_wanted_bytes(struct part *part) {
    size_t users = 0;
    for (size_t rank = 0; rank < POCKET_SIZES; rank++) {
        users += part->needs[rank];
    }
    size_t ranks = 0;
    for (size_t served = 0;
         users >= SAMPLES_PER_DECISION / 2 && served < users - users / OUTLIER_DIVISOR; ranks++) {
        served += part->needs[ranks];
    }
    memset(part->needs, 0, sizeof part->needs);
    return ranks * POCKET_STEP;
}

// Pockets only grow. Each layout has a slot size of its own, which is how an instance with an
// earlier one is told apart.
static void type_lay_pockets_out(struct type *type) {
    size_t end = type->size;
    for (size_t word = 0; word < WORD_BITS; word++) {
        type->pockets[word].offset = (uint16_t)end;
        end += type->pockets[word].size;
    }
    size_t taken = size_max(type->pocketed_slot_size, slot_size_for(type->size));
    type->pocketed_slot_size = slot_size_for(round_up(size_max(end, taken + 1), type->alignment));
}

static void type_decide_on_pockets(struct type *type) {
    size_t total = 0;
    for (size_t word = 0; word < WORD_BITS; word++) {
        total += type->pockets[word].size;
    }
    size_t total_before = total;
    size_t used = 0;
    for (size_t index = 0; index < type->layout.count; index++) {
        struct part *part = &type->layout.parts[index];
        size_t wanted = part_wanted_bytes(part);
        struct pocket *pocket = &type->pockets[wanted ? part->offset / sizeof(void *) : 0];
        if (wanted > pocket->size && total + wanted - pocket->size <= MOST_POCKET_BYTES) {
            total += wanted - pocket->size;
            pocket->size = (uint8_t)wanted;
            pocket->capacity = (uint8_t)(part->element ? wanted / part->field->size : 0);
        }
        used += wanted <= pocket->size ? wanted : 0;
    }
    if (total > total_before) {
        type_lay_pockets_out(type);
    }
    bool worthwhile =
        used && 2 * used >= total && type->pocketed_slot_size <= LARGEST_POCKETED_SLOT;
    size_t slot_size = worthwhile ? type->pocketed_slot_size : slot_size_for(type->size);
    if (slot_size != type->slot_size) {
        bin_choose(type, slot_size);
    }
}

static void object_observe(const bnd_object *object) {
    struct type *type = type_of(object);
    if (!type->layout.has_buffers || type->tail || type->size > LARGEST_POCKETED_CLASS ||
        object_has(object, BND_DEFAULT_OBJECT | BND_BEGIN_DESTROYED | FLAG_UNFINISHED)) {
        return;
    }
    for (size_t index = type->layout.first_buffer; index < type->layout.count; index++) {
        struct part *part = &type->layout.parts[index];
        size_t bytes = part_may_have_pocket(part) ? part_needed_bytes(part, object) : 0;
        if (bytes && bytes <= MOST_POCKET_BYTES) {
            part->needs[(bytes - 1) / POCKET_STEP]++;
        }
    }
    if (++type->observed == SAMPLES_PER_DECISION) {
        type->observed = 0;
        type_decide_on_pockets(type);
    }
}

void pockets_learn(struct chunk *chunk) {
    if (!chunk_has_duty(chunk, DUTY_BUFFERS | DUTY_POCKETS)) {
        return;
    }
    static uint64_t draws;
    for (size_t sample = 0; sample < SAMPLES_PER_CHUNK; sample++) {
        size_t slot = hash_pair(draws++, 1) % chunk->slot_count;
        if (chunk_bitmap(chunk, BITMAP_CONDEMNED)[slot / WORD_BITS] & bit_at(slot)) {
            object_observe(chunk_object(chunk, slot / WORD_BITS, slot % WORD_BITS));
        }
    }
}
