// Arenas, regions and typed pools.
#include "scenario.h"

#include <binned/arena.h>
#include <pthread.h>
#include <string.h>

// A failed allocation changes nothing.
static void arena_fill(bnd_arena *arena, int count) {
    char *texts[40];
    for (int index = 0; index < count; index++) {
        size_t used = bnd_arena_used(arena);
        INSIST(CHECK(bnd_arena_used(arena) == used),
               texts[index] = bnd_arena_printf(arena, "%*d", index * 400, index));
        INSIST(bnd_arena_array(arena, long, (size_t)index * 100));
    }
    for (int index = 0; index < count; index++) {
        CHECK(atoi(texts[index]) == index);
    }
}

SCENARIO(arenas) {
    allocations_fail_too();
    bnd_arena arena = {0};
    for (int round = 0; round < 2; round++) {
        INSIST(bnd_arena_strdup(&arena, "first"));
        bnd_mark low = bnd_arena_mark(&arena);
        arena_fill(&arena, 40);
        bnd_arena_mark(&arena);
        bnd_arena_rollback(low);
        INSIST(bnd_arena_alloc_aligned(&arena, 3 * MIB, 64 * KIB));
        bnd_arena_reset(&arena);
    }
    bnd_arena_destroy(&arena);

    bnd_stack *stack;
    INSIST(stack = bnd_stack_create(MIB));
    arena_fill(&stack->high, 10);
    bnd_stack_destroy(stack);

    bnd_frames *frames;
    INSIST(frames = bnd_frames_create(2));
    for (int frame = 0; frame < 3; frame++) {
        arena_fill(bnd_frames_next(frames), 10);
    }
    bnd_frames_destroy(frames);
}

static bool scratch_use(void) {
    BND_SCRATCH(outer);
    BND_SCRATCH(inner, outer);
    CHECK(inner != outer);
    return bnd_arena_strdup(outer, "result") && bnd_arena_alloc(inner, 100 * KIB);
}

static void *scratch_thread(void *unused) {
    faults_resume();
    INSIST(scratch_use());
    return unused;
}

SCENARIO(scratch) {
    allocations_fail_too();
    faults_pause();
    pthread_t thread;
    CHECK(!pthread_create(&thread, NULL, scratch_thread, NULL) && !pthread_join(thread, NULL));
}

SCENARIO(regions) {
    allocations_fail_too();
    bnd_region *region;
    INSIST(region = bnd_region_reserve(64 * MIB, 4 * MIB));
    char *base = region->base;
    size_t page = region->page_size;
    for (size_t run = 0; run < 8; run++) {
        INSIST(CHECK(region->committed == run * 3 * page),
               bnd_region_commit(region, run * MIB, 3 * page));
        memset(base + run * MIB, 1, 3 * page);
    }
    for (size_t run = 0; run < 8; run++) {
        INSIST(CHECK(base[run * MIB + page] == 1),
               bnd_region_decommit(region, run * MIB + page, page));
    }
    CHECK(region->committed == 16 * page);
    INSIST(bnd_region_commit(region, 0, 3 * page));
    CHECK(base[0] == 1 && base[page] == 0 && base[2 * page] == 1);
    bnd_region_release(region);
    CHECK(!fault_is_single() || resident_bytes(base, 8 * MIB) == 0);
}

SCENARIO(typed_pools) {
    allocations_fail_too();
    typedef struct {
        size_t number;
        char rest[1000];
    } Item;
    BND_POOL(Item) pool = {0};
    size_t sum = 0;
    for (size_t number = 0; number < 400; number++) {
        Item *item;
        INSIST(CHECK(bnd_pool_count(&pool) == number), item = bnd_pool_new(&pool));
        sum += item->number = number;
    }
    BND_POOL_EACH(&pool, item) {
        sum -= item->number;
        bnd_pool_free(&pool, item);
    }
    CHECK(sum == 0);
    bnd_pool_trim(&pool);
    bnd_pool_destroy(&pool);
}
