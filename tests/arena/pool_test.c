#include "support.h"

#include <binned/arena.h>

typedef struct {
    uint32_t index; // in the model
    char padding[200];
} Item;
typedef BND_POOL(Item) ItemPool;

enum { MODEL_SIZE = 2000 };

// Frees some items on the way, both the one in hand and others.
static void walk_and_compare(ItemPool *pool, Item **model, uint64_t *random) {
    bool seen[MODEL_SIZE] = {0};
    BND_POOL_EACH(pool, item) {
        cr_assert(model[item->index] == item && !seen[item->index]);
        seen[item->index] = true;
        size_t victim = (item->index + random_below(random, 3)) % MODEL_SIZE;
        if (!random_below(random, 4)) {
            bnd_pool_free(pool, model[victim]);
            model[victim] = NULL;
        }
    }
    size_t live = 0;
    for (size_t index = 0; index < MODEL_SIZE; index++) {
        cr_assert(seen[index] || !model[index]);
        live += model[index] != NULL;
    }
    cr_assert_eq(bnd_pool_count(pool), live);
}

Test(pool, follows_a_model) {
    static Item *model[MODEL_SIZE];
    ItemPool pool = {0};
    uint64_t random = 1;
    for (int round = 0; round < 30; round++) {
        walk_and_compare(&pool, model, &random);
        for (int step = 0; step < 3 * MODEL_SIZE; step++) {
            uint32_t index = (uint32_t)random_below(&random, MODEL_SIZE);
            bnd_pool_free(&pool, model[index]);
            model[index] =
                random_below(&random, 4) < (uint64_t)round % 5 ? bnd_pool_new(&pool) : NULL;
            if (model[index]) {
                cr_assert_eq(model[index]->index, 0);
                model[index]->index = index;
            }
        }
        if (round % 2) {
            bnd_pool_trim(&pool);
        }
    }
    cr_assert_lt(heap_in_use(), MODEL_SIZE * sizeof(Item) + 80 * KIB);
    bnd_pool_destroy(&pool);
    cr_assert_eq(heap_in_use() + bnd_pool_count(&pool), 0);
}

#define SHAPE_TEST(size, alignment, count)                                 \
    Test(pool, holds_items_of_##size##_aligned_to_##alignment) {           \
        typedef struct {                                                   \
            _Alignas(alignment) char bytes[size];                          \
        } Shape;                                                           \
        BND_POOL(Shape) pool = {0};                                        \
        for (int made = 0; made < (count); made++) {                       \
            memset(bnd_pool_new(&pool), 1, size);                          \
        }                                                                  \
        size_t sound = 0;                                                  \
        BND_POOL_EACH(&pool, shape) {                                      \
            sound += (uintptr_t)shape % (alignment) == 0 && *shape->bytes; \
            bnd_pool_free(&pool, shape);                                   \
        }                                                                  \
        bnd_pool_trim(&pool);                                              \
        cr_assert(sound == (count) && heap_in_use() == 0);                 \
    }

SHAPE_TEST(1, 1, 100000)
SHAPE_TEST(24, 8, 10000)
SHAPE_TEST(16384, 4096, 20)
SHAPE_TEST(131072, 131072, 7)
SHAPE_TEST(300001, 1, 13)

Test(pool, a_walk_can_break_and_nest) {
    BND_POOL(int) pool = {0};
    for (int value = 0; value < 100; value++) {
        *bnd_pool_new(&pool) = value;
    }
    int pairs = 0;
    BND_POOL_EACH(&pool, outer) {
        BND_POOL_EACH(&pool, inner) {
            if (inner == outer) {
                break;
            }
            pairs++;
        }
    }
    cr_assert_eq(pairs, 100 * 99 / 2);
}

Test(pool, stops_at_the_limit) {
    cr_assert(bnd_option_set("limit", "4M"));
    ItemPool pool = {0};
    Item *last = NULL;
    for (Item *item; (item = bnd_pool_new(&pool));) {
        last = item;
    }
    cr_assert(errno == ENOMEM && bnd_pool_count(&pool) * sizeof(Item) > 3 * MIB);
    bnd_pool_free(&pool, last);
    cr_assert_eq(bnd_pool_new(&pool), last);
}
