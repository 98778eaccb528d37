#include "ledger.h"

#include "allocator/depot.h"
#include "peak.h"
#include "store.h"

#include <sys/single_threaded.h>

#define STRIPES 64
#define FIRST_SLOTS 4U
// Up to this size, a table's filter is worked out anew when an entry goes.
#define REFILTERED_SLOTS 16

// The folios of 4 GiB of addresses.
struct leaf {
    struct folio folios[LEAF_UNITS];
    // The folios that have been used lie within these distances from the two ends.
    _Atomic size_t from_start;
    _Atomic size_t from_end;
    uintptr_t address;
    struct leaf *next;
};

struct folio *_Atomic *_Atomic ledger_root;

static struct {
    bool is_exact;
    struct lock growth_lock;
    struct leaf *_Atomic leaves;
    struct stripe {
        struct lock lock;
        char padding[CACHE_LINE - sizeof(struct lock)];
    } * stripes;
} ledger;

bool ledger_open(bool is_exact) {
    ledger.is_exact = is_exact;
    ledger.stripes = store_allocate(STRIPES * sizeof *ledger.stripes);
    ledger_root = ledger.stripes ? store_allocate(MAP_LEAVES * sizeof *ledger_root) : NULL;
    return ledger_root;
}

static struct lock *lock_of(uintptr_t address) {
    return &ledger.stripes[map_unit(address) % STRIPES].lock;
}

// The lock is a tenth of the cost of a record, and a lone thread does without it.
INLINE struct lock *stripe_enter(uintptr_t address) {
    if (__libc_single_threaded) {
        return NULL;
    }
    lock_acquire(lock_of(address));
    return lock_of(address);
}

INLINE void stripe_leave(struct lock *held) {
    if (held) {
        lock_release(held);
    }
}

static NOINLINE struct folio *folio_create(uintptr_t address) {
    lock_acquire(&ledger.growth_lock);
    struct leaf *leaf = folio_of(address) ? NULL : store_allocate(sizeof *leaf);
    if (leaf) {
        leaf->address = address >> LEAF_SHIFT << LEAF_SHIFT;
        leaf->next = ledger.leaves;
        ledger.leaves = leaf;
        ledger_root[(uint16_t)(address >> LEAF_SHIFT)] = leaf->folios;
    }
    lock_release(&ledger.growth_lock);
    return folio_of(address);
}

INLINE size_t home_slot(const struct folio *folio, uintptr_t address) {
    return (uint64_t)offset_hash(address) * folio->slot_count >> 32;
}

// The slot that has the address, or the empty one that would get it.
INLINE struct entry *slot_for(const struct folio *folio, uintptr_t address) {
    if (folio->reciprocal) {
        return &folio->slots[block_index(address, folio->reciprocal)];
    }
    for (size_t at = home_slot(folio, address);; at = (at + 1) & (folio->slot_count - 1)) {
        if (!folio->slots[at].site || folio->slots[at].offset == (uint16_t)address) {
            return &folio->slots[at];
        }
    }
}

static unsigned table_shift(size_t slot_count) {
    return lowest_bit(slot_count * sizeof(struct entry));
}

static NOINLINE bool folio_resize(struct folio *folio, uint32_t slot_count) {
    struct entry *old = folio->slots;
    size_t old_count = folio->slot_count;
    struct entry *slots = store_take(table_shift(slot_count));
    if (!slots) {
        return false;
    }
    folio->slots = slots;
    folio->slot_count = slot_count;
    for (size_t at = 0; at < old_count; at++) {
        if (old[at].site) {
            *slot_for(folio, old[at].offset) = old[at];
        }
    }
    if (old) {
        store_give(old, table_shift(old_count));
    }
    return true;
}

// For a folio without entries.
static NOINLINE bool folio_reshape(struct folio *folio, struct size_class layout) {
    if (folio->slots) {
        store_give(folio->slots, table_shift(folio->slot_count));
    }
    folio->slots = NULL;
    folio->slot_count = folio->reciprocal = 0;
    if (!folio_resize(folio, layout.blocks ? 2U << highest_bit(layout.blocks - 1U) : FIRST_SLOTS)) {
        return false;
    }
    folio->reciprocal = layout.reciprocal;
    return true;
}

INLINE bool folio_make_room(struct folio *folio, uintptr_t address) {
    if (unlikely(!folio->count)) {
        struct leaf *leaf = (struct leaf *)(folio - map_unit(address));
        peak_raise(&leaf->from_start, map_unit(address) + 1);
        peak_raise(&leaf->from_end, LEAF_UNITS - map_unit(address));
        size_t size_class = pool_class_at(address, map_tag(address));
        struct size_class layout = size_classes[ledger.is_exact ? size_class : CLASS_NONE];
        if ((!folio->slots || folio->reciprocal != layout.reciprocal) &&
            !folio_reshape(folio, layout)) {
            return false;
        }
        relaxed_store(&folio->filter, size_class);
    }
    return folio->reciprocal || likely(folio->count < folio->slot_count / 4 * 3) ||
           folio_resize(folio, 2 * folio->slot_count);
}

// Closes the gap by moving later entries back, so that no search ends early.
INLINE void slot_empty(struct folio *folio, size_t gap) {
    size_t mask = folio->slot_count - 1;
    for (size_t at = (gap + 1) & mask; folio->slots[at].site; at = (at + 1) & mask) {
        if (((at - home_slot(folio, folio->slots[at].offset)) & mask) >= ((at - gap) & mask)) {
            folio->slots[gap] = folio->slots[at];
            gap = at;
        }
    }
    folio->slots[gap].site = NULL;
}

static void folio_refilter(struct folio *folio) {
    uint64_t filter = relaxed_load(&folio->filter) % (1U << FILTER_CLASS_BITS);
    for (size_t at = 0; at < folio->slot_count; at++) {
        filter |= folio->slots[at].site ? filter_bit(folio->slots[at].offset) : 0;
    }
    relaxed_store(&folio->filter, filter);
}

INLINE void folio_remove(struct folio *folio, struct entry *slot) {
    if (!--folio->count) {
        slot->site = NULL;
        relaxed_store(&folio->filter, 0);
    } else if (folio->reciprocal) {
        slot->site = NULL;
    } else {
        slot_empty(folio, (size_t)(slot - folio->slots));
        if (folio->slot_count <= REFILTERED_SLOTS) {
            folio_refilter(folio);
        } else if (folio->count < folio->slot_count / REFILTERED_SLOTS) {
            folio_resize(folio, folio->slot_count / 4);
        }
    }
}

// Other layers say themselves when their blocks go.
INLINE void block_mark(uintptr_t address, bool is_recorded, bool unit_has_any) {
    unsigned tag = map_tag(address);
    if (tag == TAG_SPANS) {
        relaxed_store(&span_starting_at(address)->use, is_recorded ? SPAN_WATCHED : SPAN_BLOCK);
    } else if (tag_class(tag) && tag_is_watched(tag) != unit_has_any) {
        depot_watch_pool(pool_of(address), unit_has_any);
    }
}

bool ledger_add(uintptr_t address, size_t size, struct site *site) {
    struct folio *folio = folio_of(address);
    if (unlikely(!folio) && !(folio = folio_create(address))) {
        return false;
    }
    struct lock *held = stripe_enter(address);
    bool has_room = folio_make_room(folio, address);
    if (likely(has_room)) {
        *slot_for(folio, address) = (struct entry){site, (uint16_t)address, size & (SPAN_MAX - 1)};
        folio->count++;
        relaxed_store(&folio->filter, relaxed_load(&folio->filter) | filter_bit(address));
        block_mark(address, true, true);
        peak_count(site, size, true);
    }
    stripe_leave(held);
    return has_room;
}

struct entry ledger_remove(uintptr_t address) {
    if (!ledger_may_have(address)) {
        return (struct entry){0};
    }
    struct folio *folio = folio_of(address);
    struct lock *held = stripe_enter(address);
    struct entry *slot = slot_for(folio, address);
    struct entry entry = *slot;
    if (entry.site) {
        folio_remove(folio, slot);
        // Where all are recorded, the next is about to come.
        block_mark(address, false, folio->count || ledger.is_exact);
        peak_count(entry.site, entry.size, false);
    }
    stripe_leave(held);
    return entry;
}

void ledger_visit(void (*visit)(uintptr_t unit, const struct folio *folio)) {
    for (const struct leaf *leaf = ledger.leaves; leaf; leaf = leaf->next) {
        for (size_t at = LEAF_UNITS - leaf->from_end; at < leaf->from_start; at++) {
            if (relaxed_load(&leaf->folios[at].filter)) {
                uintptr_t unit = leaf->address + at * UNIT_SIZE;
                struct lock *held = stripe_enter(unit);
                if (leaf->folios[at].count) {
                    visit(unit, &leaf->folios[at]);
                }
                stripe_leave(held);
            }
        }
    }
}

void ledger_visit_locks(lock_visitor *visit) {
    visit(&ledger.growth_lock);
    for (size_t stripe = 0; stripe < STRIPES; stripe++) {
        visit(&ledger.stripes[stripe].lock);
    }
}
