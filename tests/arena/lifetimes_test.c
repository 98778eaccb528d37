#include "support.h"

#include <binned/arena.h>
#include <pthread.h>

Test(stack, its_ends_meet_exactly) {
    bnd_stack *stack = bnd_stack_create(1000);
    char *low = bnd_arena_array(&stack->low, char, 200);
    char *high = bnd_arena_array(&stack->high, char, 400);
    cr_assert_eq(high, low + 600);
    assert_refused(bnd_arena_array(&stack->low, char, 401), ENOMEM);
    assert_refused(bnd_arena_array(&stack->high, char, 401), ENOMEM);
    cr_assert_eq(bnd_arena_array(&stack->low, char, 400), low + 200);
    cr_assert_eq(bnd_stack_room(stack), 0);
    bnd_arena_reset(&stack->high);
    cr_assert_eq(bnd_arena_array(&stack->low, char, 400), high);
    bnd_stack_destroy(stack);
    cr_assert_eq(heap_in_use(), 0);
}

Test(stack, refuses_what_overflows) {
    assert_refused(bnd_stack_create(SIZE_MAX), ENOMEM);
    bnd_stack *stack = bnd_stack_create(64);
    for (size_t size = SIZE_MAX; size > MIB * MIB * 256; size -= size / 3) {
        assert_refused(bnd_arena_alloc(&stack->low, size), ENOMEM);
        assert_refused(bnd_arena_alloc(&stack->high, size), ENOMEM);
        assert_refused(bnd_arena_alloc_aligned(&stack->low, size, size), ENOMEM);
        assert_refused(bnd_arena_alloc_aligned(&stack->high, 8, size), ENOMEM);
    }
    cr_assert_eq(bnd_stack_room(stack), 64);
    bnd_stack_destroy(NULL);
}

Test(frames, memory_lasts_exactly_its_lifetime) {
    for (size_t lifetime = 1; lifetime <= 4; lifetime++) {
        bnd_frames *frames = bnd_frames_create(lifetime);
        size_t *made[20];
        for (size_t now = 0; now < 20; now++) {
            made[now] = bnd_arena_new(bnd_frames_current(frames), size_t);
            *made[now] = now;
            for (size_t age = 0; age < lifetime && age <= now; age++) {
                cr_assert_eq(*made[now - age], now - age);
            }
            cr_assert(now < lifetime || made[now] == made[now - lifetime]);
            const bnd_arena *next = bnd_frames_next(frames);
            cr_assert_eq(next, bnd_frames_current(frames));
        }
        bnd_frames_destroy(frames);
        cr_assert_eq(heap_in_use(), 0);
    }
    assert_refused(bnd_frames_create(0), EINVAL);
    assert_refused(bnd_frames_create(SIZE_MAX / sizeof(bnd_arena) + 1), ENOMEM);
}

static const char *nest(bnd_arena *result, int depth) {
    BND_SCRATCH(scratch, result);
    const char *inner = depth ? nest(scratch, depth - 1) : "";
    memset(bnd_arena_alloc(scratch, 100), 'x', 100);
    return bnd_arena_printf(result, "(%s)", inner);
}

Test(scratch, a_result_outlives_its_makers_scratch) {
    {
        BND_SCRATCH(scratch);
        cr_assert_str_eq(nest(scratch, 3), "(((())))");
    }
    cr_assert_eq(bnd_arena_used(bnd_scratch(NULL)), 0);
    cr_assert_eq(bnd_arena_used(bnd_scratch(bnd_scratch(NULL))), 0);
}

static pthread_key_t late_key;

static void use_scratch(void *unused) {
    (void)unused;
    BND_SCRATCH(scratch);
    cr_assert_not_null(bnd_arena_alloc(scratch, MIB));
}

static void *worker(void *others) {
    cr_assert_neq(bnd_scratch(NULL), others);
    use_scratch(NULL);
    pthread_setspecific(late_key, others);
    return NULL;
}

Test(scratch, is_the_threads_own_and_ends_with_it) {
    bnd_arena *own = bnd_scratch(NULL);
    pthread_key_create(&late_key, use_scratch);
    pthread_t thread;
    pthread_create(&thread, NULL, worker, own);
    pthread_join(thread, NULL);
    cr_assert_eq(heap_in_use(), 0);
}
