// Linear arenas, marks and scopes. Include <binned/arena.h> instead.
#ifndef BND_ARENA_LINEAR_H
#define BND_ARENA_LINEAR_H

#include <binned/macros.h>
#include <binned/malloc.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

// Not uintptr_t: the compiler would have to assume that a store of any size_t changes a cursor.
typedef unsigned long long bnd_private_cursor_value;

// A zeroed arena is empty and ready. Its members are private.
typedef struct bnd_arena {
    bnd_private_cursor_value bnd_next;    // the first free address
    bnd_private_cursor_value bnd_fence;   // inline allocations stop short of it; 0 bars them all
    uintptr_t bnd_origin;                 // bnd_next less the bytes in use
    size_t bnd_floor;                     // inline rollbacks go no lower; SIZE_MAX bars them all
    size_t bnd_last_mark;                 // no valid mark is higher
    uint64_t bnd_epoch;                   // how many times marks have been made stale
    uint64_t bnd_reset_epoch;             // marks from before it are stale
    struct bnd_private_cuts *bnd_cuts;    // which later ones are
    struct bnd_private_chunk *bnd_chunk;  // the chunk being filled, which leads to the full ones
    struct bnd_private_chunk *bnd_spares; // empty chunks
    struct bnd_arena *bnd_opposite;       // the other end, if this is an end of a bnd_stack
    uint32_t bnd_rollbacks;               // those made while there were spares
    uint32_t bnd_merged_size; // what the next chunk should hold, in place of several small ones
    bool bnd_descends;        // whether this is a stack's high end
} bnd_arena;

// A point that an arena can return to. Its members are private.
typedef struct bnd_mark {
    bnd_arena *bnd_owner;
    size_t bnd_used;
    uint64_t bnd_epoch;
} bnd_mark;

// Every allocation returns NULL with ENOMEM if its size overflows or memory runs out.

// Uninitialised, and aligned to 16 as malloc's blocks are.
BND_PRIVATE_INLINE void *bnd_arena_alloc(bnd_arena *arena, size_t size);
// An alignment that is not a power of two is rounded up to one.
BND_PRIVATE_INLINE void *bnd_arena_alloc_aligned(bnd_arena *arena, size_t size, size_t alignment);

// Zeroed, and aligned as the type needs.
#define bnd_arena_new(arena, Type) bnd_arena_array(arena, Type, 1)
#define bnd_arena_array(arena, Type, count) \
    ((__typeof__(Type) *)bnd_private_arena_array(arena, count, sizeof(Type), __alignof__(Type)))

BND_API char *bnd_arena_strdup(bnd_arena *arena, const char *text);
BND_API __attribute__((format(printf, 2, 3))) char *bnd_arena_printf(bnd_arena *arena,
                                                                     const char *format, ...);

BND_PRIVATE_INLINE bnd_mark bnd_arena_mark(bnd_arena *arena);
// Frees all that was allocated since the mark, which stays valid. A mark is stale once its arena
// has been reset, or rolled back to below it; rolling back to a stale mark stops the program.
BND_PRIVATE_INLINE void bnd_arena_rollback(bnd_mark mark);

// Frees, when the enclosing block ends, all that is allocated from here on.
#define BND_ARENA_SCOPE(arena)                                    \
    __attribute__((cleanup(bnd_private_arena_scope_end), unused)) \
    const bnd_mark BND_PRIVATE_FRESH = bnd_private_arena_here(arena)

// Frees every allocation. The chunks are kept for reuse, and given back once they stay idle.
BND_API void bnd_arena_reset(bnd_arena *arena);
// Gives back the idle chunks now.
BND_API void bnd_arena_trim(bnd_arena *arena);
// Gives back everything. The arena is then empty, and may be used again.
BND_API void bnd_arena_destroy(bnd_arena *arena);

// The bytes allocated, with their padding.
static inline size_t bnd_arena_used(const bnd_arena *arena) {
    return arena->bnd_next - arena->bnd_origin;
}

// The bytes of its chunks, idle ones too.
BND_API size_t bnd_arena_held(const bnd_arena *arena);

// The rest is private.

BND_API __attribute__((malloc)) void *bnd_private_arena_alloc(bnd_arena *arena, size_t size,
                                                              size_t alignment);
BND_API void bnd_private_arena_rollback(bnd_arena *arena, size_t used, uint64_t epoch);

// A cursor is always a multiple of the grain, so most types need no aligning.
enum { BND_PRIVATE_GRAIN = 8, BND_PRIVATE_DEFAULT_ALIGNMENT = 16 };
// Sizes and alignments below this cannot wrap a cursor round.
#define BND_PRIVATE_BUMP_LIMIT ((size_t)1 << 60)

// Where a block would lie.
typedef struct bnd_private_extent {
    uintptr_t start;
    uintptr_t stop;
} bnd_private_extent;

BND_PRIVATE_INLINE bnd_private_extent bnd_private_bump(uintptr_t next, size_t size,
                                                       size_t alignment) {
    const size_t grain = BND_PRIVATE_GRAIN;
    bnd_private_extent block;
    block.start = alignment <= grain ? next : (next + alignment - 1) & -alignment;
    block.stop = block.start + ((size + grain - 1) & -grain);
    return block;
}

BND_PRIVATE_INLINE void *bnd_arena_alloc_aligned(bnd_arena *arena, size_t size, size_t alignment) {
    bnd_private_extent block = bnd_private_bump(arena->bnd_next, size, alignment);
    if (BND_PRIVATE_UNLIKELY(size >= BND_PRIVATE_BUMP_LIMIT ||
                             alignment >= BND_PRIVATE_BUMP_LIMIT || alignment & (alignment - 1)) ||
        BND_PRIVATE_UNLIKELY(block.stop >= arena->bnd_fence)) {
        return bnd_private_arena_alloc(arena, size, alignment);
    }
    if (!block.start) {
        __builtin_unreachable(); // spares the fast path the caller's test for NULL
    }
    arena->bnd_next = block.stop;
    return (void *)block.start;
}

BND_PRIVATE_INLINE void *bnd_arena_alloc(bnd_arena *arena, size_t size) {
    return bnd_arena_alloc_aligned(arena, size, BND_PRIVATE_DEFAULT_ALIGNMENT);
}

BND_PRIVATE_INLINE void *bnd_private_arena_array(bnd_arena *arena, size_t count, size_t size,
                                                 size_t alignment) {
    if (__builtin_mul_overflow(count, size, &size) || size >= BND_PRIVATE_BUMP_LIMIT) {
        return bnd_private_arena_alloc(arena, SIZE_MAX, alignment);
    }
    void *block = bnd_arena_alloc_aligned(arena, size, alignment);
    return BND_PRIVATE_LIKELY(block) ? __builtin_memset(block, 0, size) : NULL;
}

BND_PRIVATE_INLINE bnd_mark bnd_private_arena_here(bnd_arena *arena) {
    bnd_mark mark = {arena, bnd_arena_used(arena), arena->bnd_epoch};
    return mark;
}

BND_PRIVATE_INLINE bnd_mark bnd_arena_mark(bnd_arena *arena) {
    arena->bnd_last_mark = bnd_arena_used(arena);
    return bnd_private_arena_here(arena);
}

BND_PRIVATE_INLINE void bnd_arena_rollback(bnd_mark mark) {
    bnd_arena *arena = mark.bnd_owner;
    if (BND_PRIVATE_LIKELY(
            arena && mark.bnd_epoch == arena->bnd_epoch && mark.bnd_used >= arena->bnd_floor &&
            mark.bnd_used >= arena->bnd_last_mark && mark.bnd_used <= bnd_arena_used(arena))) {
        arena->bnd_next = arena->bnd_origin + mark.bnd_used;
    } else {
        bnd_private_arena_rollback(arena, mark.bnd_used, mark.bnd_epoch);
    }
}

BND_PRIVATE_INLINE void bnd_private_arena_scope_end(const bnd_mark *mark) {
    bnd_arena_rollback(*mark);
}

#ifdef __cplusplus
}
#endif

#endif
