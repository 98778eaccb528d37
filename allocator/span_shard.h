// The span heap is cut into shards, each with its own lock, segments and free spans. All threads
// start in the main one, since memory that is free in one shard is of no use to another.
#pragma once

#include "span.h"

#define MAIN_SHARD 0

struct span_shard {
    _Alignas(CACHE_LINE) struct lock lock;
    _Atomic size_t blocks_taken; // that no cache could supply
    _Atomic size_t idle;         // bytes of whole resident pages in its free spans
    size_t idle_reported;        // to the footprint
    size_t free_bytes;
    struct link *spare_records;
    struct link *parts_in_flight; // held by threads that are releasing them
    unsigned spare_count;
    uint16_t friction;   // how much its threads have lately waited for the main shard, whose lock
                         // guards this
    uint16_t extensions; // segments mapped for it so far

    // For span_recycler.c, whether or not the shard is open.
    _Alignas(CACHE_LINE) _Atomic uint64_t recycled;
    _Atomic bool wants_recycled;
};

extern HIDDEN struct span_shard span_shards[SHARD_LIMIT];

INLINE size_t span_shard_index(const struct span_shard *shard) {
    return (size_t)(shard - span_shards);
}

INLINE struct span_shard *span_shard_of(const struct span *span) {
    return &span_shards[span->shard];
}

INLINE void span_shard_enter(struct span_shard *shard) {
    lock_acquire(&shard->lock);
}

void span_shard_leave(struct span_shard *shard);

// From now on it serves its threads' blocks, and for good. The caller is in the main shard.
void span_shard_open(size_t index);
// Enters the shard that serves blocks to the threads of one shard of the depots.
struct span_shard *span_shard_enter_for(size_t thread_shard);

// The next shard in use, or NULL; the main one is the first.
struct span_shard *span_shard_next(const struct span_shard *shard);
