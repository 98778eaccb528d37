#include "objects/chunk.h"

#include "objects/reserve.h"
#include "objects/type.h"

#include <stdio.h>

// 64 consecutive places in the object array.
struct group {
    uint64_t sets[SET_COUNT];
    struct chunk *chunks[WORD_BITS];
};

static struct {
    struct segments groups;
    size_t group_count;
    size_t first_with_room; // no earlier group has a vacant place
    bool full_cycle;        // whether preparing a chunk clears its marks
} array;

static struct group *group_at(size_t index) {
    return segments_at(&array.groups, index, sizeof(struct group));
}

static const char *chunk_describe(void *owner, const void *address, char *buffer, size_t size) {
    struct chunk *chunk = owner;
    size_t slot = (size_t)((const char *)address - chunk->base) / chunk->slot_size;
    if (slot >= chunk->slot_count || !(chunk_objects(chunk, slot / WORD_BITS) & bit_at(slot))) {
        return "an object that has been collected";
    }
    const bnd_object *object = chunk_object(chunk, slot / WORD_BITS, slot % WORD_BITS);
    snprintf(buffer, size, "an object of class %s", type_name_of(object));
    return buffer;
}

static bnd_private_slots chunk_list_slots(void *owner) {
    struct chunk *chunk = owner;
    return (bnd_private_slots){chunk->slot_size, chunk->bin ? chunk->slot_count : 0,
                               chunk_bitmap(chunk, BITMAP_FREE)};
}

static const bnd_private_owner_kind chunk_kind = {chunk_describe, chunk_list_slots};

// The lowest vacant place, or SIZE_MAX if memory ran out.
static size_t index_find_vacant(void) {
    for (; array.first_with_room < array.group_count; array.first_with_room++) {
        uint64_t vacant = ~group_at(array.first_with_room)->sets[SET_ALL];
        if (vacant) {
            return array.first_with_room * WORD_BITS + bits_lowest(vacant);
        }
    }
    if (!segments_reserve(&array.groups, array.group_count, sizeof(struct group))) {
        return SIZE_MAX;
    }
    *group_at(array.group_count) = (struct group){0};
    store_release(&array.group_count, array.group_count + 1);
    return array.first_with_room * WORD_BITS;
}

static char *units_take(struct chunk *chunk, const struct bin *bin, size_t count,
                        size_t alignment) {
    char *base = bin ? reserve_chunk_begin(chunk) : NULL;
    base = base ? base : bnd_private_units_acquire(count, alignment, chunk);
    if (bin && !base) {
        reserve_chunk_end();
    }
    return base;
}

struct chunk *chunk_create(struct bin *bin, size_t slot_size, size_t alignment, bool traced) {
    size_t slot_count = bin ? CHUNK_SIZE / slot_size : 1;
    size_t word_count = round_up(slot_count, WORD_BITS) / WORD_BITS;
    size_t index = index_find_vacant();
    struct chunk *chunk = bnd_calloc(1, sizeof *chunk + word_count * sizeof(uint64_t));
    uint64_t *bitmaps = bnd_calloc((BITMAP_COUNT - 1) * word_count, sizeof *bitmaps);
    size_t units = round_up(slot_size, CHUNK_SIZE) / CHUNK_SIZE;
    char *base =
        chunk && bitmaps && index != SIZE_MAX ? units_take(chunk, bin, units, alignment) : NULL;
    if (!base) {
        bnd_free(chunk);
        bnd_free(bitmaps);
        return null_with(ENOMEM);
    }
    *chunk = (struct chunk){
        .kind = &chunk_kind,
        .base = base,
        .bin = bin,
        .bitmaps = bitmaps,
        .index = (uint32_t)index,
        .slot_count = (uint16_t)slot_count,
        .word_count = (uint16_t)word_count,
        .slot_size = slot_size,
        .reciprocal = (uint32_t)((UINT64_C(1) << RECIPROCAL_SHIFT) / slot_size + 1),
        .traced = traced,
    };
    for (size_t word = 0; word < word_count; word++) {
        chunk_bitmap(chunk, BITMAP_FREE)[word] = chunk_slots(chunk, word);
    }
    group_at(index / WORD_BITS)->chunks[index % WORD_BITS] = chunk;
    chunk_join(chunk, SET_ALL);
    return chunk;
}

void chunk_destroy(struct chunk *chunk) {
    for (enum chunk_set set = 0; set < SET_COUNT; set++) {
        chunk_leave(chunk, set);
    }
    array.first_with_room = size_min(array.first_with_room, chunk->index / WORD_BITS);
    for (size_t word = 0; chunk->annexes && word < chunk->word_count; word++) {
        for (enum column column = 0; column < COLUMN_COUNT; column++) {
            bnd_free(chunk->annexes[word].columns[column]);
        }
    }
    bnd_private_units_release(chunk->base);
    if (chunk->bin) {
        reserve_chunk_end();
    }
    bnd_free(chunk->annexes);
    bnd_free(chunk->scanned);
    bnd_free(chunk->bitmaps);
    bnd_free(chunk);
}

void chunk_prepare(struct chunk *chunk) {
    if (!chunk_is_in(chunk, SET_UNPREPARED)) {
        return;
    }
    chunk_scanned_free(chunk);
    uint64_t *marked = chunk_bitmap(chunk, BITMAP_MARKED);
    uint64_t *condemned = chunk_bitmap(chunk, BITMAP_CONDEMNED);
    for (size_t word = 0; word < chunk->word_count; word++) {
        if (array.full_cycle) {
            store_relaxed(&marked[word], 0);
        }
        condemned[word] = chunk_objects(chunk, word) & ~marked[word];
    }
    chunk_leave(chunk, SET_UNPREPARED);
}

void chunks_condemn(bool full) {
    array.full_cycle = full;
    for (size_t index = 0; index < array.group_count; index++) {
        uint64_t *sets = group_at(index)->sets;
        sets[SET_CONDEMNED] = sets[SET_UNPREPARED] = sets[full ? SET_ALL : SET_YOUNG];
        sets[SET_YOUNG] = 0;
        if (full) {
            sets[SET_OVERFLOWED] = 0;
        }
    }
}

void chunks_shutdown(void) {
    segments_free(&array.groups);
    array.group_count = array.first_with_room = 0;
}

static uint64_t *set_word(const struct chunk *chunk, enum chunk_set set) {
    return &group_at(chunk->index / WORD_BITS)->sets[set];
}

bool chunk_is_in(const struct chunk *chunk, enum chunk_set set) {
    return load_acquire(set_word(chunk, set)) & bit_at(chunk->index);
}

bool chunk_join(const struct chunk *chunk, enum chunk_set set) {
    return !(fetch_or(set_word(chunk, set), bit_at(chunk->index)) & bit_at(chunk->index));
}

bool chunk_leave(const struct chunk *chunk, enum chunk_set set) {
    return fetch_and(set_word(chunk, set), ~bit_at(chunk->index)) & bit_at(chunk->index);
}

size_t chunks_count(void) {
    size_t count = 0;
    for (size_t index = 0; index < array.group_count; index++) {
        count += bits_count(group_at(index)->sets[SET_ALL]);
    }
    return count;
}

struct chunk *chunk_next(enum chunk_set set, size_t *index) {
    size_t group_count = load_acquire(&array.group_count);
    uint64_t wanted = ~(bit_at(*index) - 1);
    for (size_t at = *index / WORD_BITS; at < group_count; at++, wanted = UINT64_MAX) {
        const struct group *group = group_at(at);
        uint64_t members = load_acquire(&group->sets[set]) & wanted;
        if (members) {
            *index = at * WORD_BITS + bits_lowest(members);
            return group->chunks[bits_lowest(members)];
        }
    }
    return NULL;
}

struct chunk *chunk_find(const void *address) {
    enum { ADDRESS_BITS = 48, OWNER_LEAF_BITS = 32 };
    uintptr_t bits = (uintptr_t)address;
    if (!heap.owners || bits >> ADDRESS_BITS || !heap.owners[bits >> OWNER_LEAF_BITS]) {
        return NULL;
    }
    struct chunk *chunk = chunk_of(address);
    return chunk && chunk->kind == &chunk_kind ? chunk : NULL;
}

size_t chunk_free_count(struct chunk *chunk) {
    size_t count = 0;
    for (size_t word = 0; word < chunk->word_count; word++) {
        count += bits_count(chunk_bitmap(chunk, BITMAP_FREE)[word]);
    }
    return count;
}

bnd_object *chunks_object_at(size_t index) {
    size_t chunk_index = index / CHUNK_MOST_SLOTS;
    size_t slot = index % CHUNK_MOST_SLOTS;
    struct chunk *chunk = chunk_next(SET_ALL, &chunk_index);
    if (!chunk || chunk_index != index / CHUNK_MOST_SLOTS || slot >= chunk->slot_count ||
        !(chunk_objects(chunk, slot / WORD_BITS) & bit_at(slot))) {
        return NULL;
    }
    return chunk_object(chunk, slot / WORD_BITS, slot % WORD_BITS);
}

// Gives a pointer a zeroed block unless it has one. Threads may race to do so.
static void *block_install(void **pointer, size_t size) {
    void *installed = load_acquire(pointer);
    if (installed) {
        return installed;
    }
    void *block = bnd_calloc(1, size);
    if (block && !__atomic_compare_exchange_n(pointer, &installed, block, false, __ATOMIC_ACQ_REL,
                                              __ATOMIC_ACQUIRE)) {
        bnd_free(block);
        return installed;
    }
    return block;
}

uint64_t *chunk_scanned_make(struct chunk *chunk) {
    return block_install((void **)&chunk->scanned, chunk->word_count * sizeof(uint64_t));
}

struct annex *annex_make(struct spot spot) {
    struct annex *annexes =
        block_install((void **)&spot.chunk->annexes, spot.chunk->word_count * sizeof *annexes);
    return annexes ? &annexes[spot.word] : NULL;
}

uintptr_t *cell_install(struct spot spot, enum column column) {
    struct annex *annex = annex_make(spot);
    size_t size = size_min(spot.chunk->slot_count, WORD_BITS) * sizeof(uintptr_t);
    uintptr_t *cells = annex ? block_install((void **)&annex->columns[column], size) : NULL;
    return cells ? &cells[spot.bit] : NULL;
}
