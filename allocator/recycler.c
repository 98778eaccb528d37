#include "recycler.h"

#include "record.h"
#include "span_recycler.h"

#include <string.h>

#define SLOTS (RECORD_MAX / sizeof(void *))
#define BYTES_PER_RECYCLER (128 * KIB)
#define BYTES_IN_ALL (4 * MIB)

LARGE struct recycler recyclers[SHARD_LIMIT][CLASS_END];
static _Atomic size_t bytes_reserved;

static size_t capacity_of(size_t size_class) {
    return min_size(SLOTS, BYTES_PER_RECYCLER / size_class_size(size_class));
}

static size_t share_of(size_t size_class) {
    return capacity_of(size_class) * size_class_size(size_class);
}

static bool recycler_open(size_t shard, size_t size_class) {
    struct recycler *recycler = &recyclers[shard][size_class];
    if (recycler->blocks) {
        return true;
    }
    if (relaxed_load(&bytes_reserved) + share_of(size_class) > BYTES_IN_ALL) {
        return false;
    }
    recycler->blocks = record_allocate(shard, RECORD_MAX);
    relaxed_add(&bytes_reserved, recycler->blocks ? share_of(size_class) : 0);
    return recycler->blocks;
}

bool recycler_give(size_t own_shard, size_t size_class, void *const *blocks, size_t count) {
    if (pool_class_at((uintptr_t)blocks[0], map_tag((uintptr_t)blocks[0])) != size_class) {
        return false;
    }
    size_t shard = pool_of((uintptr_t)blocks[0])->shard;
    struct recycler *recycler = &recyclers[shard][size_class];
    if (shard == own_shard || !relaxed_load(&recycler->wanted)) {
        return false;
    }
    lock_acquire(&recycler->lock);
    size_t held = relaxed_load(&recycler->count);
    bool fits = held + count <= capacity_of(size_class) && recycler_open(shard, size_class);
    if (fits) {
        memcpy(recycler->blocks + held, blocks, count * sizeof *blocks);
        relaxed_store(&recycler->count, held + count);
        recycler->flushes++;
    }
    lock_release(&recycler->lock);
    return fits;
}

size_t recycler_take(size_t shard, size_t size_class, void **first, size_t count) {
    if (shard_count() == 1) {
        return 0;
    }
    struct recycler *recycler = &recyclers[shard][size_class];
    if (!relaxed_load(&recycler->wanted)) {
        relaxed_store(&recycler->wanted, true);
    }
    if (!relaxed_load(&recycler->count)) {
        return 0;
    }
    lock_acquire(&recycler->lock);
    size_t held = relaxed_load(&recycler->count);
    count = min_size(count, held);
    if (count) {
        memcpy(first, recycler->blocks + held - count, count * sizeof *first);
        relaxed_store(&recycler->count, held - count);
        recycler->refills++;
    }
    lock_release(&recycler->lock);
    return count;
}

static void recycler_close(struct recycler *recycler, size_t size_class) {
    lock_acquire(&recycler->lock);
    void **blocks = recycler->blocks;
    size_t count = relaxed_load(&recycler->count);
    recycler->blocks = NULL;
    relaxed_store(&recycler->count, 0);
    lock_release(&recycler->lock);
    if (blocks) {
        depot_give(size_class, blocks, count);
        record_free(blocks, RECORD_MAX);
        relaxed_sub(&bytes_reserved, share_of(size_class));
    }
}

void recyclers_drain(bool all) {
    size_t shards = shard_count();
    for (size_t shard = 0; shards > 1 && shard < shards; shard++) {
        span_recycler_drain(shard, all);
        for (size_t size_class = CLASS_FIRST; size_class < CLASS_END; size_class++) {
            struct recycler *recycler = &recyclers[shard][size_class];
            bool wanted = atomic_exchange_explicit(&recycler->wanted, false, memory_order_relaxed);
            if ((all || !wanted) && relaxed_load(&bytes_reserved)) {
                recycler_close(recycler, size_class);
            }
        }
    }
}

void recyclers_visit_locks(lock_visitor *visit) {
    for (size_t shard = 0; shard < shard_count(); shard++) {
        for (size_t size_class = CLASS_FIRST; size_class < CLASS_END; size_class++) {
            visit(&recyclers[shard][size_class].lock);
        }
    }
}
