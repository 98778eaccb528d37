// Scenarios of what is allocated.
#include "subject.h"

#include "tools/bench/random.h"

#include <binned/arena.h>
#include <binned/objects.h>
#include <malloc.h>
#include <pthread.h>
#include <string.h>

struct scenario *scenarios;
void *volatile kept;

int main(int count, char **arguments) {
    const struct scenario *scenario = scenario_named(count, arguments);
    REQUIRE(scenario);
    scenario->run();
    return EXIT_SUCCESS;
}

#define LEAKER(name, expression) \
    SITE void name(void) {       \
        kept = (expression);     \
    }

LEAKER(by_malloc, malloc(100))
LEAKER(by_malloc_zero, malloc(0)) // NOLINT(clang-analyzer-optin.portability.UnixAPI)
LEAKER(by_malloc_big, malloc(100001))
LEAKER(by_calloc, calloc(7, 9))
LEAKER(by_calloc_big, calloc(3, 1000001))
LEAKER(by_memalign, memalign(256, 33))
LEAKER(by_memalign_big, memalign(1 << 16, 35))
LEAKER(by_own_name, bnd_malloc(37))
LEAKER(by_realloc_in_place, realloc(malloc(100), 99))
LEAKER(by_realloc_moving, realloc(malloc(2000), 2100))
LEAKER(by_realloc_big, realloc(malloc(20000), 50000001))
LEAKER(by_realloc_to_small, realloc(malloc(20000), 11))

SITE void before_failed_realloc(void) {
    kept = malloc(41);
    volatile size_t absurd = (size_t)1 << 60;
    REQUIRE(!realloc(kept, absurd));
}

SCENARIO(every_call) {
    void (*const leakers[])(void) = {by_malloc,
                                     by_malloc_zero,
                                     by_malloc_big,
                                     by_calloc,
                                     by_calloc_big,
                                     by_memalign,
                                     by_own_name,
                                     by_memalign_big,
                                     by_realloc_moving,
                                     by_realloc_in_place,
                                     by_realloc_big,
                                     by_realloc_to_small,
                                     before_failed_realloc};
    for (size_t index = 0; index < sizeof leakers / sizeof *leakers; index++) {
        leakers[index]();
    }
}

enum { SLOTS = 20000, THREADS = 3 };

// Threads take blocks out of each other's slots. A block's first word is its size.
static size_t *_Atomic slots[SLOTS];

SITE size_t *resize(size_t *block, size_t size) {
    block = realloc(block, size);
    REQUIRE(block && malloc_usable_size(block) >= size);
    *block = size;
    return block;
}

static void *churn(void *seed) {
    uint64_t random = (uintptr_t)seed;
    for (int step = 0; step < 150000; step++) {
        size_t *_Atomic *slot = &slots[random_below(&random, SLOTS)];
        size_t *block = __atomic_exchange_n((size_t **)slot, NULL, __ATOMIC_ACQ_REL);
        if (random_below(&random, 2)) {
            free(block);
            block = NULL;
        }
        // Now and then nearly all is freed, so that pools change their classes.
        if (step / 30000 % 2 == 0 || !random_below(&random, 50)) {
            size_t most = (size_t)16 << random_below(&random, 12);
            block = resize(block, sizeof *block + random_below(&random, most));
        }
        free(__atomic_exchange_n((size_t **)slot, block, __ATOMIC_ACQ_REL));
        if (step % 10000 == 0) {
            malloc_trim(0);
            REQUIRE(step % 50000 || bnd_profile_snapshot("meanwhile"));
        }
    }
    return NULL;
}

// Prints the blocks, the bytes and the usable bytes that are left.
SCENARIO(random_threads) {
    pthread_t threads[THREADS];
    for (uintptr_t index = 0; index < THREADS; index++) {
        REQUIRE(!pthread_create(&threads[index], NULL, churn, (void *)index));
    }
    for (size_t index = 0; index < THREADS; index++) {
        pthread_join(threads[index], NULL);
    }
    size_t blocks = 0, bytes = 0, usable = 0;
    for (size_t index = 0; index < SLOTS; index++) {
        blocks += slots[index] != NULL;
        bytes += slots[index] ? *slots[index] : 0;
        usable += malloc_usable_size(slots[index]);
    }
    printf("%zu %zu %zu\n", blocks, bytes, usable);
    REQUIRE(bnd_profile_snapshot("full"));
    for (size_t index = 0; index < SLOTS; index++) {
        free(slots[index]);
    }
}

LEAKER(even_twin, malloc(48))
LEAKER(odd_twin, malloc(48))
LEAKER(after_trims, malloc(208))
LEAKER(near_the_rate, malloc(1024))
LEAKER(big_blocks, malloc(10240))
LEAKER(grown_blocks, realloc(realloc(malloc(9000), 9500), 10240))

SITE void mixed_sizes(size_t size) {
    kept = malloc(size);
}

// Patterns that a fixed stride, a reset countdown or scaling by a mean size would get wrong.
// Each site ends with 10240000 bytes, but for the twins' 9600000.
SCENARIO(patterns) {
    for (size_t step = 0; step < 200000; step++) {
        even_twin();
        odd_twin();
        free(malloc(48));
        mixed_sizes(step % 400 ? 16 : 14096);
        if (step % 20 == 0) {
            near_the_rate();
        }
        if (step % 200 == 0) {
            big_blocks();
            grown_blocks();
        }
    }
    for (size_t step = 0; step < 10240000 / 208; step++) {
        after_trims();
        if (step % 7 == 0) {
            malloc_trim(0);
        }
    }
}

LEAKER(short_lived, malloc(128))
LEAKER(long_lived, malloc(120))
LEAKER(dense, malloc(256))

SCENARIO(interleaved) {
    enum { COUNT = 310000, BETWEEN_SURVIVORS = 31 };
    static void *blocks[COUNT];
    for (size_t index = 0; index < COUNT; index++) {
        if (index % BETWEEN_SURVIVORS == 0) {
            long_lived();
        }
        short_lived();
        blocks[index] = kept;
    }
    for (size_t index = 0; index < COUNT; index++) {
        free(blocks[index]);
        if (index % 4 == 0) {
            dense();
        }
    }
    malloc_trim(0);
}

LEAKER(at_the_top, malloc(1000))

SCENARIO(rise_and_fall) {
    static void *blocks[5003];
    for (size_t index = 0; index < sizeof blocks / sizeof *blocks; index++) {
        at_the_top();
        blocks[index] = kept;
    }
    for (size_t index = 0; index < sizeof blocks / sizeof *blocks; index++) {
        free(blocks[index]);
    }
    by_malloc_big();
}

SCENARIO(double_free) {
    kept = malloc(100);
    void *volatile twice = malloc(100);
    free(twice);
    free(twice); // NOLINT(clang-analyzer-unix.Malloc)
}

SCENARIO(inner_free) {
    kept = malloc(100);
    char *volatile inside = (char *)kept + 16;
    free(inside); // NOLINT(clang-analyzer-unix.Malloc)
}

SITE void arena_fill(bnd_arena *arena) {
    for (int count = 0; count < 1000; count++) {
        kept = bnd_arena_alloc(arena, 1000);
    }
}

SCENARIO(arenas) {
    static bnd_arena arena, freed;
    arena_fill(&arena);
    arena_fill(&freed);
    bnd_arena_destroy(&freed);
    printf("%zu\n", bnd_arena_held(&arena));
}

BND_CLASS(Enemy, bnd_object, BND_VALUE(long, health, 1), BND_REF(Enemy, next));
BND_DEFINE(Enemy);
BND_CLASS(Spark, bnd_object, BND_VALUE(long, age, 1));
BND_DEFINE(Spark);

SITE Enemy *enemy_spawn(void) {
    return bnd_new(Enemy);
}

SITE void spark_emit(void) {
    kept = bnd_new(Spark);
}

SCENARIO(objects) {
    Enemy *first = enemy_spawn();
    bnd_root_add(first);
    for (int count = 1; count < 100000; count++) {
        Enemy *enemy = enemy_spawn();
        if (count % 100 == 0) {
            bnd_set(enemy, next, first->next);
            bnd_set(first, next, enemy);
        }
        spark_emit();
    }
    bnd_collect();
}
