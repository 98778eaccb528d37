// The side table: what stands in each 64 KiB unit of the address space. A root of 65536 entries
// leads to one sparse leaf per 4 GiB, so any address can be looked up without faulting.
#pragma once

#include "os.h"
#include "size_class.h"

#define LEAF_SHIFT 32
#define LEAF_UNITS ((size_t)1 << (LEAF_SHIFT - UNIT_SHIFT))
#define MAP_LEAVES ((size_t)1 << 16)
// Spans are bigger than this, so at most one starts in each such slot.
#define SPAN_SLOT SMALL_MAX

// A tag is a shifted size class over two bits of state. With no class, they say what the unit is.
#define TAG_STATE_MASK ((1U << CLASS_SHIFT) - 1)
enum {
    TAG_FOREIGN,
    TAG_SPANS,    // big blocks, or free memory
    TAG_OWNED,    // lent to another layer: see units.c
    TAG_UNMAPPED, // was ours
};
// A pool's state. Without it, some freed blocks are on released pages and have lost their keys.
#define TAG_KEYS_WHOLE 1U
_Static_assert(CLASS_WATCHED << CLASS_SHIFT <= UINT8_MAX, "a tag is one byte");

// One bit per kernel page of a unit.
typedef uint16_t page_mask;

struct map_leaf {
    _Atomic uint8_t tags[LEAF_UNITS];
    // Set for pages that are in use or may hold something. The others are zero and cost nothing.
    _Atomic page_mask resident[LEAF_UNITS];
    void *owners[LEAF_UNITS]; // the pool, or what a lent unit's holder gave
    struct span *_Atomic spans[LEAF_UNITS * (UNIT_SIZE / SPAN_SLOT)]; // by where they start
};

// Points at each leaf's `owners`, the form in which <binned/private.h> reads it.
extern HIDDEN void **_Atomic map_root[MAP_LEAVES];

// The leaf in which the heap starts. Free reaches it one load sooner than the others.
struct map_home {
    _Atomic uintptr_t index; // in the root
    struct map_leaf *_Atomic leaf;
};

extern HIDDEN struct map_home map_home;

INLINE void **map_root_entry(uintptr_t address) {
    return relaxed_load(&map_root[(uint16_t)(address >> LEAF_SHIFT)]);
}

INLINE struct map_leaf *map_leaf_of(void **root_entry) {
    return (struct map_leaf *)((char *)root_entry - offsetof(struct map_leaf, owners));
}

INLINE size_t map_unit(uintptr_t address) {
    return (uint32_t)address >> UNIT_SHIFT;
}

INLINE unsigned map_tag(uintptr_t address) {
    if (likely(address >> LEAF_SHIFT == relaxed_load(&map_home.index))) {
        return relaxed_load(&relaxed_load(&map_home.leaf)->tags[map_unit(address)]);
    }
    void **entry = map_root_entry(address);
    return likely(entry) ? relaxed_load(&map_leaf_of(entry)->tags[map_unit(address)]) : TAG_FOREIGN;
}

// CLASS_NONE unless the tag is a pool's.
INLINE size_t tag_class(unsigned tag) {
    return tag >> CLASS_SHIFT;
}

INLINE bool tag_is_watched(unsigned tag) {
    return tag_class(tag) == CLASS_WATCHED;
}

// The rest are for addresses of ours.
INLINE void **map_owner(uintptr_t address) {
    return &map_root_entry(address)[map_unit(address)];
}

INLINE _Atomic page_mask *map_resident(uintptr_t address) {
    return &map_leaf_of(map_root_entry(address))->resident[map_unit(address)];
}

INLINE struct span *_Atomic *map_span(uintptr_t address) {
    return &map_leaf_of(map_root_entry(address))->spans[(uint32_t)address / SPAN_SLOT];
}

// The pages of a unit that hold any of its bytes `first` to `last`.
INLINE page_mask page_mask_of(size_t first, size_t last) {
    return (page_mask)bit_range(first >> os_page_shift, last >> os_page_shift);
}

INLINE size_t page_mask_bytes(unsigned pages) {
    return pages ? (size_t)bit_count(pages) << os_page_shift : 0;
}

INLINE bool map_page_is_resident(uintptr_t address) {
    return relaxed_load(map_resident(address)) >> ((address % UNIT_SIZE) >> os_page_shift) & 1;
}

void map_init(void);
// Makes the leaves that a new mapping needs. One caller at a time.
bool map_cover(struct range range);
void map_tag_units(struct range units, unsigned tag);

// Bytes of the table that describe a mapping of this size.
size_t map_overhead(size_t size);
// Releases the pages of the table, around `near`, that say only that no span starts in `hole`.
void map_discard_spans(struct range hole, struct range near);

// These take whole pages. Cold is the opposite of resident.
size_t map_cold_bytes(struct range pages);
void map_set_resident(struct range pages, bool resident);
// From the first resident page to the last.
struct range map_resident_hull(struct range pages);
// The shortest end of the range that holds `bytes` of resident pages, or all that there are.
struct range map_resident_tail(struct range pages, size_t bytes);

// For a unit that the caller holds whole. Returns the pages that the kernel took.
page_mask map_discard_pages(uintptr_t unit, page_mask pages);
