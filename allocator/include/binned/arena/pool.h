// Pools of items of one type. Include <binned/arena.h> instead.
#ifndef BND_ARENA_POOL_H
#define BND_ARENA_POOL_H

#include <binned/macros.h>
#include <binned/malloc.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

// The type of a pool. A zeroed one is empty and ready. Name it with a typedef to pass it around.
#define BND_POOL(Type)                   \
    union {                              \
        bnd_private_pool bnd_state;      \
        __typeof__(Type) *bnd_item_type; \
    }

// A zeroed item, which never moves. Returns NULL with ENOMEM.
#define bnd_pool_new(pool)                                                    \
    ((BND_PRIVATE_ITEM_POINTER(pool))bnd_private_pool_new(&(pool)->bnd_state, \
                                                          BND_PRIVATE_ITEM_SHAPE(pool)))
// Ignores NULL. A second free, or an item of another pool, stops the program.
#define bnd_pool_free(pool, item)                                                             \
    bnd_private_pool_free(&(pool)->bnd_state, 1 ? (item) : (BND_PRIVATE_ITEM_POINTER(pool))0, \
                          BND_PRIVATE_ITEM_SHAPE(pool))

// Runs the next statement with `item` pointing at each live item. The statement may free any item.
// It may make new ones too, which the loop may or may not reach.
#define BND_POOL_EACH(pool, item) BND_PRIVATE_POOL_EACH(pool, item, BND_PRIVATE_FRESH)

// How many items are live.
#define bnd_pool_count(pool) ((size_t)(pool)->bnd_state.count)
// Gives back the blocks that hold no live item. Not for use inside BND_POOL_EACH.
#define bnd_pool_trim(pool) bnd_private_pool_trim(&(pool)->bnd_state)
// Frees every item and gives back everything. The pool is then empty, and may be used again.
#define bnd_pool_destroy(pool) bnd_private_pool_destroy(&(pool)->bnd_state)

// The rest is private. Items lie in aligned blocks, behind bitmaps that say which are free.

#define BND_PRIVATE_ITEM_POINTER(pool) __typeof__(&*(pool)->bnd_item_type)
#define BND_PRIVATE_ITEM_SHAPE(pool) \
    sizeof *(pool)->bnd_item_type, __alignof__(*(pool)->bnd_item_type)

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are declared here.
#define BND_PRIVATE_POOL_EACH(pool, item, walk)                                                    \
    for (bnd_private_pool_walk walk = bnd_private_pool_walk_start(&(pool)->bnd_state); !walk.done; \
         walk.done = true)                                                                         \
        for (BND_PRIVATE_ITEM_POINTER(pool) item;                                                  \
             (item = (__typeof__(item))bnd_private_pool_walk_next(&walk, sizeof *item));)
// NOLINTEND(bugprone-macro-parentheses)

enum {
    BND_PRIVATE_GROUP_SLOTS = 64,
    BND_PRIVATE_SMALLEST_POOL_BLOCK = 64 * 1024,
    BND_PRIVATE_LEAST_BLOCK_SLOTS = 4,
};

// Up to 64 neighbouring slots, a bit for each.
typedef struct bnd_private_pool_group {
    unsigned long long free;
    unsigned long long slots; // those that exist
    char *items;
    struct bnd_private_pool_group *next_roomy;
} bnd_private_pool_group;

// Its groups follow it, and then its items.
typedef struct bnd_private_pool_block {
    uint64_t key;                        // the complement of its pool's id
    struct bnd_private_pool_block *next; // in its pool
    bnd_private_pool_group *groups_end;
    size_t size; // in bytes, all told
} bnd_private_pool_block;

typedef struct bnd_private_pool {
    bnd_private_pool_group *roomy; // the groups that have a free slot
    bnd_private_pool_block *blocks;
    unsigned long long count; // of live items
    uint64_t id;              // unique in the process; 0 until the first item
    bool checked;             // whether a memory checker must hear of each item
} bnd_private_pool;

typedef struct bnd_private_pool_walk {
    bnd_private_pool_block *block;
    bnd_private_pool_group *group;
    unsigned long long ahead; // the group's slots that the walk has not passed
    bool done;
} bnd_private_pool_walk;

BND_API bool bnd_private_pool_grow(bnd_private_pool *pool, size_t size, size_t alignment);
BND_API void bnd_private_pool_trim(bnd_private_pool *pool);
BND_API void bnd_private_pool_destroy(bnd_private_pool *pool);
BND_API __attribute__((noreturn, cold)) void bnd_private_pool_misuse(const char *fault,
                                                                     const void *item);
BND_API __attribute__((cold)) void bnd_private_checker_allow(const void *start, size_t size);
BND_API __attribute__((cold)) void bnd_private_checker_forbid(const void *start, size_t size);

// A block's alignment, which is also the most that it spans.
BND_PRIVATE_INLINE size_t bnd_private_pool_reach(size_t size) {
    size_t last =
        (BND_PRIVATE_LEAST_BLOCK_SLOTS * size - 1) | (BND_PRIVATE_SMALLEST_POOL_BLOCK - 1);
    return (SIZE_MAX >> __builtin_clzll(last)) + 1;
}

// The offset of a block's first item.
BND_PRIVATE_INLINE size_t bnd_private_pool_first(size_t size, size_t alignment) {
    const size_t cache_line = 64;
    size_t groups = bnd_private_pool_reach(size) / size / BND_PRIVATE_GROUP_SLOTS + 1;
    size_t header = sizeof(bnd_private_pool_block) + groups * sizeof(bnd_private_pool_group);
    return ((header - 1) | (alignment - 1) | (cache_line - 1)) + 1;
}

BND_PRIVATE_INLINE bnd_private_pool_group *bnd_private_pool_groups(bnd_private_pool_block *block) {
    return (bnd_private_pool_group *)(block + 1);
}

BND_PRIVATE_INLINE void *bnd_private_pool_item(const bnd_private_pool_group *group,
                                               unsigned long long lowest_of, size_t size) {
    char *item = group->items + (unsigned)__builtin_ctzll(lowest_of) * size;
    if (!item) {
        __builtin_unreachable(); // spares the caller's test for NULL
    }
    return item;
}

BND_PRIVATE_INLINE void *bnd_private_pool_new(bnd_private_pool *pool, size_t size,
                                              size_t alignment) {
    if (BND_PRIVATE_UNLIKELY(!pool->roomy) && !bnd_private_pool_grow(pool, size, alignment)) {
        return NULL;
    }
    bnd_private_pool_group *group = pool->roomy;
    void *item = bnd_private_pool_item(group, group->free, size);
    group->free &= group->free - 1;
    if (!group->free) {
        pool->roomy = group->next_roomy;
    }
    pool->count++;
    if (BND_PRIVATE_UNLIKELY(pool->checked)) {
        bnd_private_checker_allow(item, size);
    }
    return __builtin_memset(item, 0, size);
}

BND_PRIVATE_INLINE void bnd_private_pool_free(bnd_private_pool *pool, const void *item, size_t size,
                                              size_t alignment) {
    if (!item) {
        return;
    }
    size_t offset = (uintptr_t)item & (bnd_private_pool_reach(size) - 1);
    bnd_private_pool_block *block = (bnd_private_pool_block *)((uintptr_t)item - offset);
    size_t first = bnd_private_pool_first(size, alignment);
    size_t slot = (offset - first) / size;
    if (BND_PRIVATE_UNLIKELY(!pool->id || block->key != ~pool->id || offset < first ||
                             offset + size > bnd_private_pool_reach(size) ||
                             first + slot * size != offset)) {
        bnd_private_pool_misuse("free of a pointer that is not an item of this pool", item);
    }
    bnd_private_pool_group *group = bnd_private_pool_groups(block) + slot / BND_PRIVATE_GROUP_SLOTS;
    unsigned long long bit = 1ULL << slot % BND_PRIVATE_GROUP_SLOTS;
    if (BND_PRIVATE_UNLIKELY(group->free & bit)) {
        bnd_private_pool_misuse("double free of a pool's item", item);
    }
    if (!group->free) {
        group->next_roomy = pool->roomy;
        pool->roomy = group;
    }
    group->free |= bit;
    pool->count--;
    if (BND_PRIVATE_UNLIKELY(pool->checked)) {
        bnd_private_checker_forbid(item, size);
    }
}

BND_PRIVATE_INLINE bnd_private_pool_walk bnd_private_pool_walk_start(const bnd_private_pool *pool) {
    bnd_private_pool_walk walk = {pool->blocks, NULL, 0, !pool->blocks};
    if (pool->blocks) {
        walk.group = bnd_private_pool_groups(pool->blocks);
        walk.ahead = walk.group->slots;
    }
    return walk;
}

BND_PRIVATE_INLINE void *bnd_private_pool_walk_next(bnd_private_pool_walk *walk, size_t size) {
    // The bitmap is read anew at each step, since the loop's body may have freed anything.
    while (BND_PRIVATE_UNLIKELY(!(walk->ahead &= ~walk->group->free))) {
        if (++walk->group == walk->block->groups_end) {
            walk->block = walk->block->next;
            if (!walk->block) {
                return NULL;
            }
            walk->group = bnd_private_pool_groups(walk->block);
        }
        walk->ahead = walk->group->slots;
    }
    void *item = bnd_private_pool_item(walk->group, walk->ahead, size);
    walk->ahead &= walk->ahead - 1;
    return item;
}

#ifdef __cplusplus
}
#endif

#endif
