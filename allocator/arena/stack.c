// The high end keeps its cursor mirrored, so that it too counts upwards, and the same code bumps,
// marks and rolls back both ends.
#include "stack.h"

#include "checker.h"

// A multiple of every alignment, so that mirroring keeps an address aligned.
#define MIRROR (2 * BND_PRIVATE_BUMP_LIMIT)

_Static_assert(sizeof(bnd_stack) % MIN_ALIGNMENT == 0, "the space is as aligned as its stack");

static bnd_arena wall = {.bnd_next = MIRROR};
bnd_arena stack_roomless_ends[2] = {{.bnd_opposite = &wall}, {.bnd_opposite = &wall}};

bool stack_is_roomless(const bnd_arena *arena) {
    return arena->bnd_opposite == &wall;
}

static uintptr_t mirrored(uintptr_t cursor) {
    return MIRROR - cursor;
}

uintptr_t stack_end(const bnd_arena *end) {
    return mirrored(end->bnd_opposite->bnd_next);
}

uintptr_t stack_take(bnd_arena *end, size_t size, size_t alignment) {
    bnd_private_extent block =
        bnd_private_bump(end->bnd_next, size, end->bnd_descends ? 1 : alignment);
    if (end->bnd_descends) {
        // In the mirror a block starts where it stops, so the padding comes after it.
        block.stop = bnd_private_bump(block.stop, 0, alignment).stop;
        block.start = mirrored(block.stop);
    }
    if (block.stop > stack_end(end)) {
        return 0;
    }
    end->bnd_next = block.stop;
    end->bnd_opposite->bnd_fence = min_size(end->bnd_opposite->bnd_fence, mirrored(block.stop) + 1);
    return block.start;
}

void stack_rewind(bnd_arena *end, size_t used) {
    struct range freed = {end->bnd_origin + used, end->bnd_next};
    end->bnd_next = freed.start;
    checker_forbid(end->bnd_descends ? (struct range){mirrored(freed.end), mirrored(freed.start)}
                                     : freed);
}

bnd_stack *bnd_stack_create(size_t capacity) {
    if (request_is_absurd(capacity, 0)) {
        return request_refuse(ENOMEM);
    }
    capacity = align_up(capacity, BND_PRIVATE_GRAIN);
    bnd_stack *stack = bnd_malloc(sizeof *stack + capacity);
    if (!stack) {
        return NULL;
    }
    struct range space = {(uintptr_t)(stack + 1), (uintptr_t)(stack + 1) + capacity};
    checker_forbid(space);
    stack->low = (bnd_arena){
        .bnd_next = space.start, .bnd_origin = space.start, .bnd_opposite = &stack->high};
    stack->high = (bnd_arena){.bnd_next = mirrored(space.end),
                              .bnd_origin = mirrored(space.end),
                              .bnd_opposite = &stack->low,
                              .bnd_descends = true};
    return stack;
}

size_t bnd_stack_room(const bnd_stack *stack) {
    return stack_end(&stack->low) - stack->low.bnd_next;
}

void bnd_stack_destroy(bnd_stack *stack) {
    if (stack) {
        bnd_arena_destroy(&stack->low);
        bnd_arena_destroy(&stack->high);
        checker_free(stack, sizeof *stack + bnd_stack_room(stack));
    }
}
