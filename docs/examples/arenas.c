// A tour of <binned/arena.h>: the memory of a small game, from the level down to one function.
#include <binned/arena.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct Spark {
    float height;
    int frames_left;
} Spark;

static void *checked(void *memory) {
    if (!memory) {
        perror("arenas");
        exit(EXIT_FAILURE);
    }
    return memory;
}

// The result goes to the caller's arena. The work in between is gone when the function returns.
static const char *list_primes(bnd_arena *result, size_t below) {
    BND_SCRATCH(scratch, result);
    bool *composite = checked(bnd_arena_array(scratch, bool, below));
    const char *list = "primes:";
    for (size_t number = 2; number < below; number++) {
        if (!composite[number]) {
            list = checked(bnd_arena_printf(scratch, "%s %zu", list, number));
        }
        for (size_t multiple = 2 * number; multiple < below; multiple += number) {
            composite[multiple] = true;
        }
    }
    return checked(bnd_arena_strdup(result, list));
}

static void arena_and_marks(void) {
    bnd_arena level = {0};
    puts(list_primes(&level, 20));

    bnd_mark before_guess = bnd_arena_mark(&level);
    checked(bnd_arena_array(&level, Spark, 1000));
    printf("a guess takes the arena to %zu bytes, ", bnd_arena_used(&level));
    bnd_arena_rollback(before_guess);
    printf("and undoing it to %zu\n", bnd_arena_used(&level));

    bnd_arena_destroy(&level);
}

// What stays goes at one end, and what only loading needs at the other, within one budget.
static void double_ended_stack(void) {
    bnd_stack *budget = checked(bnd_stack_create(1000));
    {
        BND_ARENA_SCOPE(&budget->high);
        const char *packed = checked(bnd_arena_strdup(&budget->high, "cave"));
        puts(checked(bnd_arena_printf(&budget->low, "unpacked the %s", packed)));
    }
    printf("%zu bytes of the budget are left\n", bnd_stack_room(budget));
    bnd_stack_destroy(budget);
}

// With a lifetime of two frames, each frame can read what the one before it wrote.
static void frames(void) {
    bnd_frames *memory = checked(bnd_frames_create(2));
    const char *previous = "nothing";
    for (int number = 1; number <= 3; number++) {
        bnd_arena *frame = bnd_frames_next(memory);
        const char *current = checked(bnd_arena_printf(frame, "frame %d", number));
        printf("%s follows %s\n", current, previous);
        previous = current;
    }
    bnd_frames_destroy(memory);
}

static void pool(void) {
    BND_POOL(Spark) sparks = {0};
    for (int life = 1; life <= 3; life++) {
        Spark *spark = checked(bnd_pool_new(&sparks));
        spark->frames_left = life;
    }
    while (bnd_pool_count(&sparks)) {
        printf("sparks: %zu\n", bnd_pool_count(&sparks));
        BND_POOL_EACH(&sparks, spark) {
            spark->height += 0.5F;
            if (--spark->frames_left == 0) {
                bnd_pool_free(&sparks, spark);
            }
        }
    }
    bnd_pool_destroy(&sparks);
}

// Room for a billion scores, of which only the pages in use cost memory. None ever moves.
static void growing_buffer(void) {
    bnd_region *region = checked(bnd_region_reserve(1000000000 * sizeof(int), 0));
    int *scores = region->base;
    for (size_t count = 1; count <= 100000; count++) {
        checked(bnd_region_commit(region, 0, count * sizeof *scores));
        scores[count - 1] = (int)count;
    }
    printf("scores run from %d to %d\n", scores[0], scores[99999]);
    bnd_region_release(region);
}

int main(void) {
    arena_and_marks();
    double_ended_stack();
    frames();
    pool();
    growing_buffer();
}
