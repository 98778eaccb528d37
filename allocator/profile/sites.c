#include "sites.h"

#include "store.h"

#include <string.h>

#define FIRST_SLOTS 1024

// Finds sites and stacks by their hashes. Readers take no lock.
struct index {
    size_t mask;
    struct slot {
        _Atomic uint64_t hash;
        void *_Atomic item; // NULL in an empty slot
    } slots[];
};

static struct {
    struct lock lock;
    struct index *_Atomic index;
    size_t indexed;
    struct site *_Atomic newest;
} sites;

INLINE void *index_find(struct index *index, uint64_t hash) {
    for (size_t at = hash;; at++) {
        struct slot *slot = &index->slots[at & index->mask];
        void *item = atomic_load_explicit(&slot->item, memory_order_acquire);
        if (!item || relaxed_load(&slot->hash) == hash) {
            return item;
        }
    }
}

static void index_add(struct index *index, uint64_t hash, void *item) {
    size_t at = hash & index->mask;
    while (relaxed_load(&index->slots[at].item)) {
        at = (at + 1) & index->mask;
    }
    relaxed_store(&index->slots[at].hash, hash);
    atomic_store_explicit(&index->slots[at].item, item, memory_order_release);
}

// Makes room for a site and all the pieces of its stack.
static struct index *index_with_room(void) {
    struct index *old = sites.index;
    size_t old_slots = old ? old->mask + 1 : 0;
    if (2 * (sites.indexed + STACK_DEPTH) <= old_slots) {
        return old;
    }
    size_t slots = max_size(2 * old_slots, FIRST_SLOTS);
    struct index *index = store_allocate(sizeof *index + slots * sizeof *index->slots);
    if (!index) {
        return NULL;
    }
    store_prefault(index->slots, slots * sizeof *index->slots);
    index->mask = slots - 1;
    for (size_t at = 0; at < old_slots; at++) {
        void *item = relaxed_load(&old->slots[at].item);
        if (item) {
            index_add(index, relaxed_load(&old->slots[at].hash), item);
        }
    }
    sites.index = index;
    if (old) {
        // A reader that is still there finds nothing, and looks again under the lock.
        uintptr_t start = (uintptr_t)old->slots;
        os_discard(
            range_inner((struct range){start, (uintptr_t)(old->slots + old_slots)}, os_page_size));
    }
    return index;
}

static struct stack *stack_intern(struct index *index, const struct trace *trace) {
    uint64_t hashes[STACK_DEPTH / PIECE_FRAMES + 1]; // outermost piece first
    size_t pieces = 0;
    for (uint64_t hash = 0, left = trace->depth; left;) {
        for (size_t end = sub_or_zero(left, PIECE_FRAMES); left > end;) {
            hash = hash_add(hash, trace->frames[--left]);
        }
        __builtin_prefetch(&index->slots[hash & index->mask]);
        hashes[pieces++] = hash;
    }
    // The innermost piece that is known brings all the outer ones with it.
    struct stack *outer = NULL;
    size_t known = pieces;
    while (known && !(outer = index_find(index, hashes[known - 1]))) {
        known--;
    }
    for (; known < pieces; known++) {
        struct stack *piece = store_allocate(sizeof *piece);
        if (!piece) {
            return NULL;
        }
        size_t left = trace->depth - known * PIECE_FRAMES;
        *piece = (struct stack){.outer = outer, .count = min_size(left, PIECE_FRAMES)};
        memcpy(piece->frames, trace->frames + left - piece->count,
               piece->count * sizeof *piece->frames);
        index_add(index, hashes[known], piece);
        sites.indexed++;
        outer = piece;
    }
    return outer;
}

static struct site *site_create(uint64_t hash, const struct trace *trace, const char *class_name) {
    struct index *index = index_with_room();
    struct site *site = index ? index_find(index, hash) : NULL;
    if (site || !index) {
        return site;
    }
    // A class can be unloaded, and its name with it.
    const char *name = class_name ? store_copy_text(class_name) : NULL;
    struct stack *stack = stack_intern(index, trace);
    if (!stack || (class_name && !name) || !(site = store_allocate(sizeof *site))) {
        return NULL;
    }
    *site = (struct site){.next = sites.newest, .stack = stack, .class_name = name};
    if (stack->first_site) {
        site->next_of_stack = stack->first_site->next_of_stack;
        stack->first_site->next_of_stack = site;
    } else {
        stack->first_site = site;
    }
    sites.newest = site;
    index_add(index, hash, site);
    sites.indexed++;
    return site;
}

struct site *site_intern(const struct trace *trace, const char *class_name, size_t size_range) {
    uint64_t hash = hash_add(hash_add(0, trace->hash), size_range);
    hash = class_name ? hash_add_text(hash, class_name) : hash;
    struct index *index = sites.index;
    struct site *site = likely(index) ? index_find(index, hash) : NULL;
    if (unlikely(!site)) {
        lock_acquire(&sites.lock);
        site = site_create(hash, trace, class_name);
        lock_release(&sites.lock);
    }
    return site;
}

struct site *sites_newest(void) {
    return sites.newest;
}

void sites_visit_locks(lock_visitor *visit) {
    visit(&sites.lock);
}

size_t stack_unfold(const struct stack *stack, uintptr_t frames[STACK_DEPTH]) {
    size_t depth = 0;
    for (; stack; stack = stack->outer) {
        memcpy(frames + depth, stack->frames, stack->count * sizeof *frames);
        depth += stack->count;
    }
    return depth;
}
