// Random allocations, marks, rollbacks and resets, against lists of what should be alive.
#include "support.h"

#include <binned/arena.h>
#include <fcntl.h>
#include <setjmp.h>
#include <signal.h>
#include <unistd.h>

enum { STEPS = 4000, SEEDS = 6 };

struct model {
    bnd_arena *arena;
    size_t block_count;
    size_t mark_count;
    struct {
        unsigned char *start;
        size_t size;
    } blocks[STEPS]; // each is filled with its index
    struct {
        bnd_mark mark;
        size_t used;
        size_t block_count;
        bool stale;
    } marks[STEPS];
};

static void model_allocate(struct model *model, uint64_t *random, const bnd_stack *stack) {
    size_t size = 1 + random_below(random, random_below(random, 60) ? 300 : 300 * KIB);
    size_t alignment = (size_t)1 << random_below(random, random_below(random, 20) ? 6 : 14);
    unsigned char *start = bnd_arena_alloc_aligned(model->arena, size, alignment);
    if (!start) {
        cr_assert(stack && bnd_stack_room(stack) < size + alignment + 8);
        return;
    }
    cr_assert_eq((uintptr_t)start % alignment, 0);
    model->blocks[model->block_count].start = memset(start, (int)model->block_count, size);
    model->blocks[model->block_count++].size = size;
}

static void model_drop_blocks(struct model *model, size_t kept) {
    while (model->block_count > kept) {
        size_t index = --model->block_count;
        const unsigned char *start = model->blocks[index].start;
        cr_assert(*start == (unsigned char)index &&
                  !memcmp(start, start + 1, model->blocks[index].size - 1));
    }
}

static sigjmp_buf stopped;

static void resume(int number) {
    siglongjmp(stopped, number);
}

// A refused rollback changes nothing, so the model can go on after it.
static bool rollback_stops(bnd_mark mark) {
    signal(SIGABRT, resume);
    if (sigsetjmp(stopped, true)) {
        return true;
    }
    bnd_arena_rollback(mark);
    return false;
}

static void model_roll_back(struct model *model, uint64_t *random) {
    size_t chosen = model->mark_count - 1 - random_below(random, model->mark_count < 8 ? 1 : 8);
    bool stale = model->marks[chosen].stale;
    if (!stale) {
        model_drop_blocks(model, model->marks[chosen].block_count);
    }
    cr_assert_eq(rollback_stops(model->marks[chosen].mark), stale);
    if (!stale) {
        cr_assert_eq(bnd_arena_used(model->arena), model->marks[chosen].used);
        for (size_t index = 0; index < model->mark_count; index++) {
            model->marks[index].stale |= model->marks[index].used > model->marks[chosen].used;
        }
    }
}

static void model_reset(struct model *model) {
    model_drop_blocks(model, 0);
    bnd_arena_reset(model->arena);
    for (size_t index = 0; index < model->mark_count; index++) {
        model->marks[index].stale = true;
    }
}

static void model_step(struct model *model, uint64_t *random, const bnd_stack *stack) {
    uint64_t choice = random_below(random, 200);
    if (choice < 130) {
        model_allocate(model, random, stack);
    } else if (choice < 160 || !model->mark_count) {
        model->marks[model->mark_count].mark = bnd_arena_mark(model->arena);
        model->marks[model->mark_count].used = bnd_arena_used(model->arena);
        model->marks[model->mark_count++].block_count = model->block_count;
    } else if (choice < 190) {
        model_roll_back(model, random);
    } else if (choice < 197) {
        size_t kept = model->block_count;
        BND_ARENA_SCOPE(model->arena);
        model_allocate(model, random, stack);
        model_drop_blocks(model, kept);
    } else if (choice < 199) {
        bnd_arena_trim(model->arena);
    } else {
        model_reset(model);
    }
}

Test(arena_model, a_growing_arena_and_both_ends_of_a_stack) {
    static struct model models[3];
    dup2(open("/dev/null", O_WRONLY), STDERR_FILENO);
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        uint64_t random = seed;
        bnd_arena growing = {0};
        bnd_stack *stack = bnd_stack_create(seed % 2 ? 8 * KIB : 400 * KIB);
        memset(models, 0, sizeof models);
        models[0].arena = &growing;
        models[1].arena = &stack->low;
        models[2].arena = &stack->high;
        for (int step = 0; step < STEPS; step++) {
            for (int index = 0; index < 3; index++) {
                model_step(&models[index], &random, index ? stack : NULL);
            }
        }
        for (int index = 0; index < 3; index++) {
            model_reset(&models[index]);
        }
        bnd_arena_destroy(&growing);
        bnd_stack_destroy(stack);
        cr_assert_eq(heap_in_use(), 0);
    }
}
