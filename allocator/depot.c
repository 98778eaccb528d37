#include "depot.h"

#include "footprint.h"
#include "misuse.h"

// Threads that share pools share cache lines, so a shard lends only what it has stopped using.
#define LENDING_AGE 2
// Two threads' turns on a lock should be short even when one gives back thousands of pages.
#define POOLS_RELEASED_PER_HOLD 8

// A class with this many pools a shard will likely fill the next one too.
#define BUSY_CLASS_POOLS 3

#define POOLS_PER_SETTLING 128
#define PREFETCH_DISTANCE 6
// Making a pool and ending it take locks that all threads share.
#define EMPTY_POOLS_SHARDED 32U

LARGE struct depot depots[SHARD_LIMIT][CLASS_END];
_Atomic unsigned shard_threads[SHARD_LIMIT];
_Atomic size_t shards_used;

LARGE struct pool_count class_pools[CLASS_END];

static unsigned shelf_for(const struct pool *pool) {
    const struct size_class *layout = &size_classes[pool->size_class];
    if (pool->free_count == layout->blocks) {
        return SHELF_EMPTY;
    }
    return pool->free_count
               ? (unsigned)((size_t)pool->free_count * layout->size / (UNIT_SIZE / SHELF_QUARTERS))
               : SHELF_NONE;
}

INLINE void shelve(struct depot *depot, struct pool *pool, unsigned shelf) {
    if (shelf == pool->shelf) {
        return;
    }
    owner_add(&depot->empty_pools, (unsigned)(shelf == SHELF_EMPTY) - (pool->shelf == SHELF_EMPTY));
    if (pool->shelf != SHELF_NONE) {
        list_remove(&pool->link);
    }
    if (shelf != SHELF_NONE) {
        list_push(&depot->shelves[shelf], &pool->link);
    }
    pool->shelf = (uint8_t)shelf;
}

// Follows a change of a pool's idle pages.
INLINE void note_idle(struct depot *depot, struct pool *pool, page_mask before) {
    if (pool->idle_pages == before) {
        return;
    }
    if (!before) {
        list_push(&depot->with_idle_pages, &pool->idle_link);
    } else if (!pool->idle_pages) {
        list_remove(&pool->idle_link);
    }
    owner_add(&depot->idle_bytes, page_mask_bytes(pool->idle_pages) - page_mask_bytes(before));
}

// A depot's idle bytes are reported once per hold of its lock.
static size_t depot_enter(struct depot *depot) {
    lock_acquire(&depot->lock);
    return relaxed_load(&depot->idle_bytes);
}

static void depot_leave(struct depot *depot, size_t idle_on_entry) {
    size_t change = relaxed_load(&depot->idle_bytes) - idle_on_entry;
    if (change) {
        footprint_add_idle((size_t)(depot - depots[0]) / CLASS_END, IDLE_IN_POOLS, change);
    }
    lock_release(&depot->lock);
}

static void pool_attach(struct depot *depot, struct pool *pool) {
    depot->pools++;
    depot->cold_bytes += pool_cold_bytes(pool);
    owner_add(&depot->free_blocks, pool->free_count);
    pool->shelf = SHELF_NONE;
    shelve(depot, pool, SHELF_EMPTY);
    note_idle(depot, pool, 0);
    peak_raise(&class_pools[pool->size_class].peak,
               relaxed_add(&class_pools[pool->size_class].now, 1) + 1);
}

// Adds an empty pool to a chain for pools_destroy, which runs without the depot's lock.
static void pool_detach(struct depot *depot, struct pool *pool, struct link **chain) {
    depot->pools--;
    depot->cold_bytes -= pool_cold_bytes(pool);
    owner_sub(&depot->free_blocks, pool->free_count);
    shelve(depot, pool, SHELF_NONE);
    page_mask idle = pool->idle_pages;
    pool->idle_pages = 0;
    note_idle(depot, pool, idle);
    relaxed_sub(&class_pools[pool->size_class].now, 1);
    pool->link.next = *chain;
    *chain = &pool->link;
}

static void pools_destroy(struct link *pools) {
    struct link *spans = NULL;
    while (pools) {
        struct pool *pool = CONTAINER_OF(pools, struct pool, link);
        pools = pools->next;
        struct span *span = pool_destroy(pool);
        span->link.next = spans;
        spans = &span->link;
    }
    span_give_chain(spans);
}

// Fullest pools first, so that sparse ones empty out.
static size_t take_from_shelves(struct depot *depot, void **end, size_t count) {
    size_t taken = 0;
    for (unsigned shelf = 0; shelf < SHELVES && taken < count;) {
        if (!depot->shelves[shelf]) {
            shelf++;
            continue;
        }
        struct pool *pool = CONTAINER_OF(depot->shelves[shelf], struct pool, link);
        size_t share = min_size(pool->free_count, count - taken);
        page_mask idle = pool->idle_pages;
        page_mask resident = relaxed_load(map_resident(pool->start));
        bool allowed = pool_take(pool, end - taken, share);
        note_idle(depot, pool, idle);
        if (!allowed) {
            break;
        }
        taken += share;
        depot->cold_bytes -= page_mask_bytes(resident ^ relaxed_load(map_resident(pool->start)));
        shelve(depot, pool, shelf_for(pool));
    }
    owner_sub(&depot->free_blocks, taken);
    return taken;
}

// Adds `fresh`, if there is one, before it takes.
static size_t take_from(struct depot *depot, struct pool *fresh, void **end, size_t count) {
    size_t idle = depot_enter(depot);
    if (fresh) {
        pool_attach(depot, fresh);
    }
    size_t taken = take_from_shelves(depot, end, count);
    depot->refills += taken != 0;
    struct link *unused = NULL;
    if (fresh && fresh->shelf == SHELF_EMPTY) {
        pool_detach(depot, fresh, &unused);
    }
    depot_leave(depot, idle);
    pools_destroy(unused);
    return taken;
}

// From its own shard, or else from one that lends; in need, every one does.
static size_t take_from_shards(size_t shard, size_t size_class, void **end, size_t count,
                               bool in_need) {
    size_t shards = shard_count();
    for (size_t step = 0; step < shards; step++) {
        size_t lender = shard + step < shards ? shard + step : shard + step - shards;
        struct depot *depot = &depots[lender][size_class];
        if (!step && relaxed_load(&depot->age)) {
            relaxed_store(&depot->age, 0);
        }
        bool lends = !step || in_need || relaxed_load(&depot->age) >= LENDING_AGE ||
                     !relaxed_load(&shard_threads[lender]);
        if (lends && relaxed_load(&depot->free_blocks)) {
            size_t taken = take_from(depot, NULL, end, count);
            if (taken) {
                return taken;
            }
        }
    }
    return 0;
}

size_t depot_take(size_t shard, size_t size_class, void **end, size_t count) {
    size_t taken = take_from_shards(shard, size_class, end, count, false);
    if (likely(taken)) {
        return taken;
    }
    bool is_busy = relaxed_load(&class_pools[size_class].now) >= BUSY_CLASS_POOLS * shard_count();
    struct pool *fresh = pool_create(size_class, shard, is_busy ? FILL_USUAL : FILL_SLOWLY);
    taken = fresh ? take_from(&depots[shard][size_class], fresh, end, count) : 0;
    return taken ? taken : take_from_shards(shard, size_class, end, count, true);
}

INLINE struct pool *pool_of_freed(uintptr_t block, size_t size_class) {
    struct pool *pool = pool_of(block);
    // The pool is gone only if the block was freed before, and its key was then overwritten.
    if (unlikely(!pool || pool->size_class != size_class)) {
        misuse_double_free(block);
    }
    return pool;
}

// Returns the bytes of the pages that the pool's newly freed blocks left idle.
INLINE size_t settle(struct depot *depot, struct pool *pool, struct link **emptied) {
    page_mask idle = pool->idle_pages;
    owner_add(&depot->free_blocks, pool_settle(pool));
    size_t left_idle = page_mask_bytes(pool->idle_pages ^ idle);
    note_idle(depot, pool, idle);
    unsigned shelf = shelf_for(pool);
    if (shelf == SHELF_EMPTY &&
        relaxed_load(&depot->empty_pools) >= (shard_count() > 1 ? EMPTY_POOLS_SHARDED : 1)) {
        pool_detach(depot, pool, emptied);
    } else {
        shelve(depot, pool, shelf);
    }
    return left_idle;
}

// Frees blocks of the first block's shard, and leaves the others at the start of the array.
// Returns how many are left.
static size_t give_to_one_shard(size_t size_class, void **blocks, size_t count,
                                struct depot_receipt *receipt) {
    const struct size_class layout = size_classes[size_class];

    size_t shard = pool_of_freed((uintptr_t)blocks[0], size_class)->shard;
    struct depot *depot = &depots[shard][size_class];
    struct link *emptied = NULL;
    size_t kept = 0;
    size_t runs = 0;
    size_t idle_on_entry = depot_enter(depot);
    depot->flushes++;
    for (size_t at = 0; at < count;) {
        struct pool *touched[POOLS_PER_SETTLING];
        size_t pools = 0;
        while (at < count && pools < POOLS_PER_SETTLING) {
            struct pool *pool = pool_of_freed((uintptr_t)blocks[at], size_class);
            if (unlikely(pool->shard != shard)) {
                blocks[kept++] = blocks[at++];
                continue;
            }
            if (at + PREFETCH_DISTANCE < count) {
                pool_prefetch((uintptr_t)blocks[at + PREFETCH_DISTANCE], layout);
            }
            touched[pools] = pool;
            pools += !pool->unsettled;
            at += pool_mark_free(pool, blocks + at, count - at, layout);
            runs++;
        }

        for (size_t index = 0; index < pools; index++) {
            receipt->left_idle += settle(depot, touched[index], &emptied);
        }
    }
    depot_leave(depot, idle_on_entry);
    pools_destroy(emptied);
    receipt->runs += runs;
    return kept;
}

struct depot_receipt depot_give(size_t size_class, void **blocks, size_t count) {
    struct depot_receipt receipt = {0};
    while (count) {
        count = give_to_one_shard(size_class, blocks, count, &receipt);
    }
    return receipt;
}

static struct depot *depots_end(void) {
    return depots[0] + shard_count() * CLASS_END;
}

void depots_age(void) {
    for (struct depot *depot = depots[0]; shard_count() > 1 && depot < depots_end(); depot++) {
        if (relaxed_load(&depot->age) < LENDING_AGE) {
            owner_add(&depot->age, 1);
        }
    }
}

void depots_drop_empty_pools(unsigned kept) {
    for (struct depot *depot = depots[0]; depot < depots_end(); depot++) {
        if (relaxed_load(&depot->empty_pools) > kept) {
            struct link *emptied = NULL;
            size_t idle = depot_enter(depot);
            while (relaxed_load(&depot->empty_pools) > kept) {
                pool_detach(depot, CONTAINER_OF(depot->shelves[SHELF_EMPTY], struct pool, link),
                            &emptied);
            }
            depot_leave(depot, idle);
            pools_destroy(emptied);
        }
    }
}

// The lock stays held, which keeps the blocks from refills until the kernel is done.
static size_t release_some(struct depot *depot) {
    size_t released = 0;
    size_t idle_on_entry = depot_enter(depot);
    for (int turn = 0; turn < POOLS_RELEASED_PER_HOLD && depot->with_idle_pages; turn++) {
        struct pool *pool = CONTAINER_OF(depot->with_idle_pages, struct pool, idle_link);
        page_mask idle = pool->idle_pages;
        released += pool_release(pool);
        note_idle(depot, pool, idle);
    }
    depot->cold_bytes += released;
    depot_leave(depot, idle_on_entry);
    return released;
}

size_t depots_release(size_t bytes) {
    // Bounded by what is idle now, whatever other threads go on freeing.
    bytes = min_size(bytes, footprint_idle_in(IDLE_IN_POOLS));
    size_t released = 0;
    for (struct depot *depot = depots[0]; depot < depots_end() && released < bytes; depot++) {
        while (relaxed_load(&depot->idle_bytes) && released < bytes) {
            released += release_some(depot);
        }
    }
    return released;
}

void depot_watch_pool(struct pool *pool, bool is_watched) {
    struct lock *lock = &depots[pool->shard][pool->size_class].lock;
    lock_acquire(lock);
    pool->is_watched = is_watched;
    pool_tag(pool);
    lock_release(lock);
}

void depots_visit_locks(lock_visitor *visit) {
    for (struct depot *depot = depots[0]; depot < depots_end(); depot++) {
        visit(&depot->lock);
    }
}
