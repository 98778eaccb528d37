// Uses each kind of arena correctly, but for the one mistake that its argument names.
#include <binned/arena.h>
#include <string.h>

typedef BND_POOL(long) LongPool;

static const char *wanted;

static bool is(const char *name) {
    return !strcmp(wanted, name) || !strcmp(wanted, "every_touch");
}

static void *written(void *block, size_t size) {
    return memset(block, 1, size);
}

static void touch_if(const char *name, void *gone) {
    if (is(name)) {
        *(volatile char *)gone = 0;
    }
}

static void use_an_arena(void) {
    bnd_arena arena = {0};
    char *kept = written(bnd_arena_alloc(&arena, 13), 13);
    touch_if("overrun", kept + 13);
    bnd_mark mark = bnd_arena_mark(&arena);
    char *near = written(bnd_arena_alloc(&arena, 100), 100);
    char *far = written(bnd_arena_alloc(&arena, 100000), 100000);
    bnd_arena_rollback(mark);
    touch_if("rollback", near);
    touch_if("spare_chunk", far);
    written(kept, 13);
    bnd_arena_reset(&arena);
    touch_if("reset", kept);
    written(bnd_arena_alloc(&arena, 100000), 100000);
    bnd_arena_destroy(&arena);
    bnd_free(written(bnd_malloc(100000), 100000));
}

static char *from_scratch(void) {
    BND_SCRATCH(scratch);
    return written(bnd_arena_alloc(scratch, 8), 8);
}

static void use_lifetimes(void) {
    touch_if("scratch", from_scratch());

    bnd_stack *stack = bnd_stack_create(64);
    char *low = written(bnd_arena_alloc(&stack->low, 32), 32);
    char *high = written(bnd_arena_alloc(&stack->high, 32), 32);
    bnd_arena_reset(&stack->high);
    touch_if("high_end", high);
    written(low, 32);
    bnd_arena_reset(&stack->low);
    touch_if("low_end", low);
    bnd_stack_destroy(stack);

    bnd_frames *frames = bnd_frames_create(2);
    char *old = bnd_arena_alloc(bnd_frames_current(frames), 8);
    bnd_frames_next(frames);
    written(old, 8);
    bnd_frames_next(frames);
    touch_if("frame", old);
    bnd_frames_destroy(frames);
}

static void use_a_pool(void) {
    LongPool pool = {0};
    long *item = bnd_pool_new(&pool);
    bnd_pool_free(&pool, item);
    touch_if("pool_item", item);
    written(bnd_pool_new(&pool), sizeof *item);
    bnd_pool_destroy(&pool);
    bnd_free(written(bnd_malloc(65536), 65536));
}

static void break_a_rule(void) {
    bnd_arena arena = {0};
    bnd_mark outer = bnd_arena_mark(&arena);
    bnd_arena_alloc(&arena, 16);
    bnd_mark inner = bnd_arena_mark(&arena);
    if (is("mark_after_reset") || is("mark_after_rollback")) {
        is("mark_after_reset") ? bnd_arena_reset(&arena) : bnd_arena_rollback(outer);
        bnd_arena_alloc(&arena, 64);
        bnd_arena_rollback(inner);
    } else if (is("zeroed_mark")) {
        bnd_arena_rollback((bnd_mark){0});
    } else if (is("reset_in_scope")) {
        BND_ARENA_SCOPE(&arena);
        bnd_arena_reset(&arena);
    }

    LongPool pool = {0};
    LongPool other = {0};
    long *item = bnd_pool_new(&pool);
    bnd_pool_new(&other);
    bnd_pool_free(is("other_pool") ? &other : &pool,
                  (long *)((char *)item + 4 * is("inside_item")));
    if (is("double_free")) {
        bnd_pool_free(&pool, item);
    }
}

int main(int count, char **arguments) {
    wanted = arguments[count - 1];
    use_an_arena();
    use_lifetimes();
    use_a_pool();
    if (!is("every_touch")) {
        break_a_rule();
    }
}
