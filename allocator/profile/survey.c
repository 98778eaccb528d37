// Pools and spans are read without their locks. Their records are never unmapped, so one that
// changes meanwhile gives a wrong figure for its unit at worst.
#include "survey.h"

#include "allocator/pool.h"
#include "odds.h"
#include "sampler.h"

#define PAGES_MAX (8 * sizeof(page_mask))

struct page_use {
    size_t blocks; // that are not free, and lie at least partly on the page
    size_t pinned; // the free bytes beside them
};

static bool slot_is_free(bnd_private_slots slots, size_t index) {
    return __atomic_load_n(&slots.free_bits[index / WORD_BITS], __ATOMIC_RELAXED) >>
               (index % WORD_BITS) &
           1;
}

static size_t slots_count_free(bnd_private_slots slots, size_t first, size_t last) {
    size_t count = 0;
    for (size_t base = align_down(first, WORD_BITS); base <= last; base += WORD_BITS) {
        uint64_t bits = __atomic_load_n(&slots.free_bits[base / WORD_BITS], __ATOMIC_RELAXED);
        count += bit_count(
            bits & bit_range(sub_or_zero(first, base), min_size(last - base, WORD_BITS - 1)));
    }
    return count;
}

static struct page_use page_use_of(bnd_private_slots slots, size_t page) {
    size_t start = page * os_page_size;
    size_t end = min_size(start + os_page_size, slots.size * slots.count);
    if (start >= end) {
        return (struct page_use){0};
    }
    size_t first = start / slots.size;
    size_t last = (end - 1) / slots.size;
    size_t free_count = slots_count_free(slots, first, last);
    size_t overhang = (slot_is_free(slots, first) ? start - first * slots.size : 0) +
                      (slot_is_free(slots, last) ? (last + 1) * slots.size - end : 0);
    size_t blocks = last + 1 - first - free_count;
    return (struct page_use){blocks, blocks ? sub_or_zero(free_count * slots.size, overhang) : 0};
}

static bnd_private_slots pool_slots(const struct pool *pool, size_t size_class) {
    return (bnd_private_slots){size_class_size(size_class), size_classes[size_class].blocks,
                               (const uint64_t *)pool->free_bits};
}

// For a unit that a recorded block keeps as it is. The count is 0 if it has no equal slots.
static bnd_private_slots unit_slots(uintptr_t unit) {
    unsigned tag = map_tag(unit);
    if (tag_class(tag)) {
        return pool_slots(pool_of(unit), pool_of(unit)->size_class);
    }
    const bnd_private_owner_kind *kind =
        tag == TAG_OWNED ? *(const bnd_private_owner_kind **)*map_owner(unit) : NULL;
    return kind && kind->slots ? kind->slots(*map_owner(unit)) : (bnd_private_slots){0};
}

// The part of a free neighbour that lies on a page at the span's edge.
static size_t free_beside(const struct span *neighbour, uintptr_t edge) {
    struct range page = range_outer((struct range){edge, edge}, os_page_size);
    return neighbour && neighbour->is_free ? range_size(range_overlap(page, span_range(neighbour)))
                                           : 0;
}

static size_t span_pins(const struct span *span) {
    return free_beside(span->before, span->start) + free_beside(span->after, span_range(span).end) +
           sub_or_zero(span->size, span->usable);
}

static void folio_survey(uintptr_t unit, const struct folio *folio) {
    bnd_private_slots slots = unit_slots(unit);
    double shares[PAGES_MAX] = {0};
    for (size_t page = 0; slots.count && page < UNIT_SIZE >> os_page_shift; page++) {
        struct page_use use = page_use_of(slots, page);
        shares[page] = use.blocks ? (double)use.pinned / (double)use.blocks : 0;
    }
    for (const struct entry *entry = folio->slots; entry < folio->slots + folio->slot_count;
         entry++) {
        if (!entry->site) {
            continue;
        }
        size_t offset = entry->offset;
        double pinned =
            map_tag(unit) == TAG_SPANS ? (double)span_pins(span_starting_at(unit + offset)) : 0;
        for (size_t at = align_down(offset, os_page_size); slots.count && at < offset + slots.size;
             at += os_page_size) {
            pinned += shares[at >> os_page_shift];
        }
        entry->site->found.blocks++;
        entry->site->found.bytes += entry->size;
        entry->site->pinned += pinned * odds_weight(entry->size, sampler_rate);
    }
}

void survey_sites(void) {
    for (struct site *site = sites_newest(); site; site = site->next) {
        site->found = (struct amount){0};
        site->pinned = 0;
    }
    ledger_visit(folio_survey);
}

static void pool_view(struct unit_view *view) {
    const struct pool *pool = pool_of(view->address);
    // Another layer's owner, unlike a pool, may be unmapped.
    size_t size_class = pool && tag_class(map_tag(view->address)) && pool->start == view->address
                            ? pool->size_class
                            : CLASS_NONE;
    if (size_class == CLASS_NONE || size_class >= CLASS_END) {
        return;
    }
    bnd_private_slots slots = pool_slots(pool, size_class);
    view->kind = UNIT_POOL;
    view->size_class = size_class;
    view->used = (slots.count - slots_count_free(slots, 0, slots.count - 1)) * slots.size;
    for (size_t page = 0; page < UNIT_SIZE >> os_page_shift; page++) {
        view->pinned += page_use_of(slots, page).pinned;
    }
}

// `latest` is the last block that started before the unit, and becomes the last that starts in it.
static void spans_view(struct unit_view *view, struct range *latest) {
    struct range unit = {view->address, view->address + UNIT_SIZE};
    view->used = range_size(range_overlap(*latest, unit));
    for (uintptr_t slot = align_down(max_size(unit.start, latest->end), SPAN_SLOT); slot < unit.end;
         slot += SPAN_SLOT) {
        const struct span *span = relaxed_load(map_span(slot));
        unsigned use = span ? relaxed_load(&span->use) : SPAN_INTERNAL;
        if ((use == SPAN_BLOCK || use == SPAN_WATCHED) && span->start - slot < SPAN_SLOT &&
            span->start >= latest->end) {
            *latest = span_range(span);
            view->used += range_size(range_overlap(*latest, unit));
        }
    }
    view->kind = view->used ? UNIT_BLOCKS : UNIT_FREE;
}

void survey_units(void (*visit)(const struct unit_view *unit, void *context), void *context) {
    struct range latest = {0};
    for (uintptr_t leaf = 0; leaf < MAP_LEAVES; leaf++) {
        for (uintptr_t at = 0; relaxed_load(&map_root[leaf]) && at < LEAF_UNITS; at++) {
            uintptr_t address = leaf << LEAF_SHIFT | at << UNIT_SHIFT;
            unsigned tag = map_tag(address);
            if (tag == TAG_FOREIGN || tag == TAG_UNMAPPED) {
                continue;
            }
            struct unit_view view = {.address = address,
                                     .resident =
                                         page_mask_bytes(relaxed_load(map_resident(address)))};
            if (tag == TAG_SPANS) {
                spans_view(&view, &latest);
            } else if (tag == TAG_OWNED) {
                view.kind = UNIT_LENT;
                view.used = view.resident;
            } else {
                pool_view(&view);
            }
            visit(&view, context);
        }
    }
}
