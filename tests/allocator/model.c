#include "model.h"

#include "heap_check.h"
#include "tools/bench/random.h"

#include <binned/malloc.h>
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

enum { SLOTS = 4096, THREADS_MAX = 32, DENSE_BYTES = 1024, STRIDE = 4096, RUN_LENGTH = 600 };

struct slot {
    unsigned char *block;
    size_t size;
    size_t stride;      // between its marked bytes, past the first DENSE_BYTES
    unsigned char mark; // never 0
    atomic_flag taken;
};

struct actor {
    const struct model_plan *plan;
    uint64_t random;
    size_t failures;
    pthread_t thread;
};

static struct slot slots[SLOTS];

static size_t next_marked(const struct slot *slot, size_t offset) {
    return offset < DENSE_BYTES ? offset + 1 : offset - offset % slot->stride + slot->stride;
}

static void slot_mark(struct slot *slot) {
    for (size_t offset = 0; offset < slot->size; offset = next_marked(slot, offset)) {
        slot->block[offset] = slot->mark;
    }
    slot->block[slot->size - 1] = slot->mark;
}

static void slot_expect(const struct slot *slot, size_t size, unsigned char value) {
    for (size_t offset = 0; offset < size; offset = next_marked(slot, offset)) {
        REQUIRE(slot->block[offset] == value);
    }
    REQUIRE(size < slot->size || slot->block[size - 1] == value);
}

// Every magnitude is drawn, but the big ones seldom.
static size_t size_draw(struct actor *actor) {
    size_t most = random_below(&actor->random, 64) ? 20000 : 600000;
    most = random_below(&actor->random, 1024) ? most : actor->plan->largest;
    return random_below(&actor->random, (most >> random_below(&actor->random, 9)) + 1);
}

static bool succeeded(struct actor *actor, const void *block) {
    REQUIRE(block || (actor->plan->may_fail && errno == ENOMEM));
    actor->failures += !block;
    return block;
}

// The whole usable size is the program's, so the model uses it all.
static void slot_adopt(struct slot *slot, void *block, size_t size, size_t alignment) {
    REQUIRE((uintptr_t)block % alignment == 0 && bnd_usable_size(block) >= size);
    slot->block = block;
    slot->size = bnd_usable_size(block);
}

static void slot_allocate(struct actor *actor, struct slot *slot, size_t size) {
    uint64_t kind = random_below(&actor->random, 8);
    size_t alignment = kind == 0 ? (size_t)16 << random_below(&actor->random, 15) : 16;
    bool zeroed = kind == 1 || kind == 2;
    void *block = kind == 0 ? bnd_aligned_alloc(alignment, size)
                  : zeroed  ? bnd_calloc(1, size)
                            : bnd_malloc(size);
    if (!succeeded(actor, block)) {
        return;
    }
    slot_adopt(slot, block, size, alignment);
    REQUIRE(kind == 0 || slot->size == bnd_good_size(size));
    slot->stride = STRIDE;
    if (zeroed) {
        slot_expect(slot, slot->size, 0);
    }
    // Some blocks are used sparsely, so that calloc takes both of its ways.
    slot->stride = kind == 2 ? 64 * STRIDE : STRIDE;
    slot->mark = (unsigned char)(1 + random_below(&actor->random, 255));
    slot_mark(slot);
}

static void slot_resize(struct actor *actor, struct slot *slot, size_t size) {
    REQUIRE(bnd_realloc(slot->block, slot->size) == slot->block);
    void *block = bnd_realloc(slot->block, size);
    if (succeeded(actor, block)) {
        slot->block = block;
        slot_expect(slot, size < slot->size ? size : slot->size, slot->mark);
        slot_adopt(slot, block, size, 16);
        slot_mark(slot);
    }
}

static void slot_free(struct slot *slot) {
    if (slot->block) {
        slot_expect(slot, slot->size, slot->mark);
    }
    errno = EDOM;
    bnd_free(slot->block);
    REQUIRE(errno == EDOM);
    slot->block = NULL;
}

static void step_at_random(struct actor *actor, struct slot *slot) {
    uint64_t kind = random_below(&actor->random, 4);
    size_t grown = slot->size + random_below(&actor->random, slot->size / 2 + 2);
    if (!slot->block) {
        slot_allocate(actor, slot, size_draw(actor));
    } else if (kind == 0) {
        slot_resize(actor, slot, size_draw(actor) + 1);
    } else if (kind == 1 && grown <= actor->plan->largest) {
        slot_resize(actor, slot, grown);
    } else {
        slot_free(slot);
    }
}

// A run of one size, or of frees, overflows the caches, which random steps seldom do.
static void *actor_run(void *argument) {
    enum { FILL, EMPTY, TRIM, MOODS = 12 };
    struct actor *actor = argument;
    uint64_t mood = 0;
    size_t run_size = 0;
    for (size_t step = 0; step < actor->plan->steps; step++) {
        if (step % RUN_LENGTH == 0) {
            mood =
                random_below(&actor->random, MOODS) % (random_below(&actor->random, 2) ? 2 : MOODS);
            run_size = size_draw(actor) % 20000;
            bnd_stats stats;
            mood == TRIM ? (void)bnd_trim() : bnd_stats_get(&stats);
        }
        struct slot *slot = &slots[random_below(&actor->random, SLOTS)];
        if (atomic_flag_test_and_set_explicit(&slot->taken, memory_order_acquire)) {
            continue;
        }
        if (mood == EMPTY || mood == FILL) {
            slot_free(slot);
        }
        if (mood == FILL) {
            slot_allocate(actor, slot, run_size);
        } else if (mood != EMPTY) {
            step_at_random(actor, slot);
        }
        atomic_flag_clear_explicit(&slot->taken, memory_order_release);
    }
    return NULL;
}

static int by_address(const void *a, const void *b) {
    uintptr_t left = (uintptr_t)((const struct slot *)a)->block;
    uintptr_t right = (uintptr_t)((const struct slot *)b)->block;
    return (left > right) - (left < right);
}

size_t model_check(void) {
    qsort(slots, SLOTS, sizeof *slots, by_address);
    size_t in_use = 0;
    for (const struct slot *slot = slots; slot < slots + SLOTS; slot++) {
        if (slot->block) {
            slot_expect(slot, slot->size, slot->mark);
            REQUIRE(slot == slots + SLOTS - 1 || slot->block + slot->size <= slot[1].block);
            in_use += slot->size;
        }
    }
    heap_check();
    return in_use;
}

static void check_table(void) {
    size_t in_use = model_check();
    bnd_stats stats;
    bnd_stats_get(&stats);
    REQUIRE(stats.in_use == in_use);
}

void model_act(struct model_plan plan) {
    actor_run(&(struct actor){.plan = &plan, .random = plan.seed});
}

void model_touch(void) {
    for (struct slot *slot = slots; slot < slots + SLOTS; slot++) {
        if (slot->block) {
            slot->stride = STRIDE;
            slot_mark(slot);
        }
    }
}

void model_empty(void) {
    for (size_t index = 0; index < SLOTS; index++) {
        slot_free(&slots[index]);
    }
}

size_t model_run(struct model_plan plan) {
    REQUIRE(plan.threads > 0 && plan.threads <= THREADS_MAX);
    struct actor actors[THREADS_MAX] = {0};
    for (size_t index = 0; index < plan.threads; index++) {
        actors[index] = (struct actor){.plan = &plan, .random = random_stream(plan.seed, index)};
    }
    for (size_t round = 0; round < plan.rounds; round++) {
        for (size_t index = 1; index < plan.threads; index++) {
            REQUIRE(pthread_create(&actors[index].thread, NULL, actor_run, &actors[index]) == 0);
        }
        actor_run(&actors[0]);
        for (size_t index = 1; index < plan.threads; index++) {
            REQUIRE(pthread_join(actors[index].thread, NULL) == 0);
        }
        check_table();
    }
    model_empty();
    bnd_trim();
    check_table();
    size_t failures = 0;
    for (size_t index = 0; index < plan.threads; index++) {
        failures += actors[index].failures;
    }
    return failures;
}
