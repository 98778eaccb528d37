#include "objects/reserve.h"

#include "objects/chunk.h"

enum {
    LEAST_CHUNKS = 32 * MIB / CHUNK_SIZE,
    MOST_UNITS = 8 * MIB / CHUNK_SIZE,
    HEAP_DIVISOR = 32, // the reserve is at most this share of the heap
    ORDERS = 4,        // for one whole reserve
    PAGE = 4 * KIB,
};

// Under LOCK_CHUNKS.
static struct {
    char *units[MOST_UNITS]; // a ring
    size_t first, count;
    size_t chunks, peak; // up to its peak in this cycle, the heap reuses what it has just freed
    size_t growth;       // in chunks, since the last order
    size_t wanted;       // units
    bool low;
} reserve;

static const char *reserve_describe(void *owner, const void *address, char *buffer, size_t size) {
    (void)owner, (void)address, (void)buffer, (void)size;
    return "memory set aside for objects";
}

static size_t reserve_capacity(void) {
    return size_min(reserve.chunks / HEAP_DIVISOR, MOST_UNITS);
}

static char *reserve_pop(void) {
    reserve.count--;
    return reserve.units[reserve.first++ % MOST_UNITS];
}

char *reserve_chunk_begin(void *owner) {
    if (++reserve.chunks <= reserve.peak) {
        return NULL;
    }
    reserve.peak = reserve.chunks;
    if (reserve.chunks >= LEAST_CHUNKS && ++reserve.growth >= reserve_capacity() / ORDERS) {
        store_relaxed(&reserve.low, true);
    }
    char *unit = reserve.count ? reserve_pop() : NULL;
    if (unit) {
        bnd_private_unit_hand_over(heap.owners, unit, owner);
    }
    return unit;
}

void reserve_chunk_end(void) {
    reserve.chunks--;
}

bool reserve_is_low(void) {
    return load_relaxed(&reserve.low);
}

void reserve_order_taken(void) {
    lock_take(LOCK_CHUNKS);
    store_relaxed(&reserve.low, false);
    reserve.growth = 0;
    reserve.wanted = reserve_capacity();
    lock_drop(LOCK_CHUNKS);
}

bool reserve_add(void) {
    static const bnd_private_owner_kind kind = {reserve_describe, NULL};
    static const bnd_private_owner_kind *owner = &kind;
    char *unit = bnd_private_units_acquire(1, 0, &owner);
    for (size_t offset = 0; unit && offset < CHUNK_SIZE; offset += PAGE) {
        *(volatile char *)(unit + offset) = 0;
    }
    lock_take(LOCK_CHUNKS);
    bool kept = unit && reserve.count < reserve.wanted;
    if (kept) {
        reserve.units[(reserve.first + reserve.count++) % MOST_UNITS] = unit;
    }
    bool wants_more = kept && reserve.count < reserve.wanted;
    lock_drop(LOCK_CHUNKS);
    if (unit && !kept) {
        bnd_private_units_release(unit);
    }
    return wants_more;
}

void reserve_empty(void) {
    lock_take(LOCK_CHUNKS);
    while (reserve.count) {
        bnd_private_units_release(reserve_pop());
    }
    reserve.peak = reserve.chunks;
    reserve.wanted = reserve.growth = 0;
    store_relaxed(&reserve.low, false);
    lock_drop(LOCK_CHUNKS);
}

void reserve_review(void) {
    lock_take(LOCK_CHUNKS);
    reserve.peak = reserve.chunks;
    bool is_too_big = reserve.count > 2 * reserve_capacity();
    lock_drop(LOCK_CHUNKS);
    if (is_too_big) {
        reserve_empty();
    }
}
