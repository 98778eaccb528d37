// The slow paths of an arena, whether its memory is chunks or an end of a stack.
#include "checker.h"
#include "chunks.h"
#include "marks.h"
#include "stack.h"

// Says how far the inline paths may go. A checker must hear of everything, so it bars them.
static void bounds_update(bnd_arena *arena) {
    uintptr_t end = arena->bnd_opposite ? stack_end(arena) : chunks_end(arena);
    bool checked = checker_is_present();
    arena->bnd_fence = checked || !end || arena->bnd_descends ? 0 : end + 1;
    arena->bnd_floor = checked ? SIZE_MAX : chunks_floor(arena);
}

static void rewind_to(bnd_arena *arena, size_t used) {
    if (arena->bnd_opposite) {
        stack_rewind(arena, used);
    } else {
        chunks_rewind(arena, used);
    }
    bounds_update(arena);
}

void *bnd_private_arena_alloc(bnd_arena *arena, size_t size, size_t alignment) {
    if (request_is_absurd(size, alignment)) {
        return request_refuse(ENOMEM);
    }
    alignment = request_alignment(alignment, BND_PRIVATE_GRAIN);
    uintptr_t block = arena->bnd_opposite ? stack_take(arena, size, alignment)
                                          : chunks_take(arena, size, alignment);
    if (!block) {
        return request_refuse(ENOMEM);
    }
    bounds_update(arena);
    checker_allow(block, size);
    return (void *)block;
}

void bnd_private_arena_rollback(bnd_arena *arena, size_t used, uint64_t epoch) {
    if (!arena) {
        bnd_private_fail("rollback to a mark that was never taken");
    }
    marks_roll_back(arena, used, epoch);
    rewind_to(arena, used);
}

void bnd_arena_reset(bnd_arena *arena) {
    if (!stack_is_roomless(arena)) {
        marks_forget(arena);
        rewind_to(arena, 0);
    }
}

void bnd_arena_trim(bnd_arena *arena) {
    chunks_free_spares(arena);
    bounds_update(arena);
}

void bnd_arena_destroy(bnd_arena *arena) {
    bnd_arena_reset(arena);
    if (!arena->bnd_opposite) {
        chunks_free_all(arena);
        bounds_update(arena);
    }
}
