// The span heap: one coalescing, best-fit heap under the pools and every bigger block.
#pragma once

#include "list.h"
#include "lock.h"
#include "map.h"

// Spans start and end on cache lines, so that two threads' blocks never share one.
#define SPAN_GRAIN ((size_t)CACHE_LINE)
#define SPAN_MIN (SPAN_SLOT + SPAN_GRAIN)
// More than any address space, and far from overflowing when rounded or doubled.
#define SPAN_MAX ((size_t)1 << 48)

enum span_use {
    SPAN_INTERNAL, // free, or on its way, or holding metadata
    SPAN_BLOCK,    // the program's
    SPAN_WATCHED,  // the same, and the profiler must see it freed
    SPAN_CACHED,   // freed, and in a thread's cache
    SPAN_POOL,
    SPAN_UNITS, // lent to another layer
};

// The holder may read `start` and `size` and owns `link`, `usable`, `use` and `from_calloc`. All
// else, and all of a free span, belongs to its shard's lock.
struct span {
    struct link link; // in a bin of free spans, or in a thread's cache
    uintptr_t start;
    size_t size;
    struct span *before; // the neighbours in memory; NULL at the ends of a segment
    struct span *after;
    union {
        size_t cold;   // of a free span: its bytes in pages that are not resident
        size_t usable; // of a block: the bytes promised to the program
    };
    _Atomic uint8_t use;
    uint8_t shard; // of the span heap, for life
    uint8_t taker; // the shard of the thread that took it from there
    bool is_free;
    bool from_calloc;
    bool is_growing; // realloc has enlarged it, so the memory behind it is best left free
};
_Static_assert(sizeof(struct span) == CACHE_LINE, "a span's record is one cache line");

// How the span's pages are likely to come into use.
enum span_fill {
    FILL_USUAL,
    FILL_SLOWLY,  // a pool of a class that has few
    FILL_SPARSE,  // few of them
    FILL_DENSE,   // all
    FILL_GROWING, // all, and then realloc asks for more
};

struct span_request {
    size_t size;      // a multiple of SPAN_GRAIN
    size_t alignment; // 0 for SPAN_GRAIN
    size_t shard;     // of the thread, for a block; everything else comes from the main one
    enum span_use use;
    enum span_fill fill;
    struct range *dirty; // if set, receives the part of the span that may not be zero
};

// Every page of the span counts as resident, but a pool's: a pool charges pages as it fills them.
// Returns NULL at the limit or when the kernel refuses.
struct span *span_take(const struct span_request *request);
void span_give(struct span *span);
// Also gives its pages to the OS.
void span_give_cold(struct span *span);
// Gives a chain of spans, linked through `link.next`, under one hold of the lock if they share a
// shard.
void span_give_chain(struct link *chain);

// Grows a block without copying it: into the free span behind it, or by moving its mapping.
// Takes `wanted` bytes if it can, and `needed` at least.
bool span_grow(struct span *span, size_t needed, size_t wanted);
void span_shrink(struct span *span, size_t size);

// Gives the OS about `bytes` of idle pages, and returns how many it did.
size_t span_release(size_t bytes);
// Unmaps about `bytes` of free spans, for the sake of some other mapping. Returns false if
// it unmapped none.
bool span_spare_addresses(size_t bytes);
// In the child of a fork: takes back the spans that other threads were releasing.
void span_recover_after_fork(void);
void span_visit_locks(lock_visitor *visit);

INLINE struct range span_range(const struct span *span) {
    return (struct range){span->start, span->start + span->size};
}

// The block or lent units that start at this address of ours, or NULL.
INLINE struct span *span_starting_at(uintptr_t address) {
    struct span *span = relaxed_load(map_span(address));
    return span && span->start == address ? span : NULL;
}

INLINE struct span *span_block_at(uintptr_t address) {
    struct span *span = span_starting_at(address);
    return likely(span && relaxed_load(&span->use) == SPAN_BLOCK) ? span : NULL;
}

// Sizes are sorted into buckets, sixteen a doubling from SPAN_SLOT up.
#define BUCKET_STEP_SHIFT 4U
#define BUCKETS_PER_DOUBLING (1U << BUCKET_STEP_SHIFT)

INLINE size_t span_bucket(size_t size) {
    unsigned doubling = highest_bit(size);
    return ((doubling - lowest_bit(SPAN_SLOT)) << BUCKET_STEP_SHIFT) +
           (size >> (doubling - BUCKET_STEP_SHIFT)) % BUCKETS_PER_DOUBLING;
}
