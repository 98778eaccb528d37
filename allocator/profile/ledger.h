// The recorded blocks that are still alive, kept by the 64 KiB unit in which they start. A block
// stays where it would be without profiling; its pool or span is marked, to divert its free.
#pragma once

#include "allocator/map.h"
#include "sites.h"

struct entry {
    struct site *site; // NULL in an empty slot
    uint64_t offset : UNIT_SHIFT;
    uint64_t size : WORD_BITS - UNIT_SHIFT;
};

// One unit's entries: a hash table, or a slot for each block of a pool where all are recorded.
struct folio {
    _Atomic uint64_t filter; // has the bit of every entry, so most frees need look no further
    struct entry *slots;
    uint32_t count;
    uint32_t slot_count; // 0 or a power of two
    uint32_t reciprocal; // of the pool's class if there is a slot for each block; else 0
};

extern HIDDEN struct folio *_Atomic *_Atomic ledger_root;

INLINE struct folio *folio_of(uintptr_t address) {
    struct folio *_Atomic *root = ledger_root;
    struct folio *leaf = likely(root) ? root[(uint16_t)(address >> LEAF_SHIFT)] : NULL;
    return likely(leaf) ? &leaf[map_unit(address)] : NULL;
}

INLINE uint32_t offset_hash(uintptr_t address) {
    const uint32_t golden_ratio = 0x9e3779b1;
    return (uint16_t)address / (uint32_t)sizeof(void *) * golden_ratio;
}

// Below its bits, a filter has the class of the unit's pool.
#define FILTER_CLASS_BITS 6

INLINE uint64_t filter_bit(uintptr_t address) {
    return 1ULL << FILTER_CLASS_BITS
                << ((uint64_t)offset_hash(address) * (WORD_BITS - FILTER_CLASS_BITS) >> 32);
}

// For a block that the caller holds.
INLINE bool ledger_may_have(uintptr_t address) {
    const struct folio *folio = folio_of(address);
    return folio && relaxed_load(&folio->filter) & filter_bit(address);
}

// The class of a block in a watched pool; CLASS_NONE if it may be recorded.
INLINE size_t ledger_class_unless_recorded(uintptr_t address) {
    const struct folio *folio = folio_of(address);
    uint64_t filter = folio ? relaxed_load(&folio->filter) : 0;
    return filter & filter_bit(address) ? CLASS_NONE : filter % (1U << FILTER_CLASS_BITS);
}

bool ledger_open(bool is_exact);
// Returns false for lack of memory.
bool ledger_add(uintptr_t address, size_t size, struct site *site);
// The entry's site is NULL if there was none.
struct entry ledger_remove(uintptr_t address);

// The entries cannot go during the visit, so neither can the blocks, or what holds them.
void ledger_visit(void (*visit)(uintptr_t unit, const struct folio *folio));
void ledger_visit_locks(lock_visitor *visit);
