// What another process needs to find in this one. A note leads to it, so nothing is done to publish
// it, and nothing is counted for it on the fast paths.
#pragma once

#include "allocator/cache_registry.h"
#include "allocator/depot.h"
#include "allocator/footprint.h"
#include "allocator/recycler.h"
#include "allocator/span_shard.h"

#include <binned/inspect.h>

#define DIRECTORY_NOTE 0x100
// Changes with the meaning of anything that the directory leads to.
#define DIRECTORY_VERSION 2

// Tickets count the orders. An operator writes `order` and then `posted`; the process, the rest.
struct mailbox {
    _Atomic uint64_t posted;
    _Atomic uint64_t taken;
    _Atomic uint64_t done;
    int error;
    struct order {
        uint32_t command; // a bnd_command
        char argument[BND_INSPECT_TEXT_SIZE];
    } order;
    char reply[BND_INSPECT_TEXT_SIZE];
};

extern HIDDEN struct mailbox service_mailbox;

// Sizes and offsets, which catch most changes that did not change the version.
#define DIRECTORY_LAYOUT                                                                       \
    {                                                                                          \
        DIRECTORY_VERSION, sizeof(struct directory), CLASS_END, SHARD_LIMIT, REGISTRY_SLOTS,   \
            sizeof(struct cache), offsetof(struct cache, link), offsetof(struct cache, spans), \
            offsetof(struct depot, free_blocks), offsetof(struct depot, flushes),              \
            offsetof(struct recycler, flushes), offsetof(struct footprint, mapped)             \
    }
#define DIRECTORY_LAYOUT_LENGTH 12

// The pointers are the other process's.
struct directory {
    uint32_t layout[DIRECTORY_LAYOUT_LENGTH];
    const _Atomic bool *is_owner; // of the process's heap, among the copies of the allocator
    const struct footprint *footprint;
    const _Atomic size_t *shards_used;
    const struct depot *depots;
    const struct recycler *recyclers;
    const struct pool_count *class_pools;
    struct link *const *caches_by_thread;
    const struct span_shard *span_shards;
    const _Atomic size_t *span_bytes_of_ended_threads;
    const _Atomic size_t *units_bytes_in_use;
    const _Atomic size_t *starter_bytes_in_use;
    const _Atomic size_t *sample_rate;
    const _Atomic bool *is_sampling;
    const _Atomic size_t *has_control;
    struct mailbox *mailbox;
};
