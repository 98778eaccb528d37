// For ThreadSanitizer: the model on several threads, then threads that share objects.
#include "tests/gc/model.h"

#include <binned/objects.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

enum { THREADS = 3, ROUNDS = 1500, POSTS = 16 };

BND_CLASS(Stamp, bnd_object, BND_VALUE(int, value, 42));
BND_CLASS(Letter, bnd_object, BND_STRING(text), BND_SUBOBJECT(Stamp, stamp));
BND_CLASS(Office, bnd_object, BND_FIXED(THREADS, BND_REF(Letter, desks)));
BND_DEFINE(Stamp);
BND_DEFINE(Letter);
BND_DEFINE(Office);

static Office *office;
static bnd_table *table;
static _Atomic uint64_t posts[POSTS]; // weak handles that any thread pins
static atomic_int working = THREADS;

static void check(bool condition, const char *failure) {
    if (!condition) {
        fprintf(stderr, "%s\n", failure);
        exit(EXIT_FAILURE);
    }
}

static void letter_write(size_t desk, size_t round) {
    BND_GUARD();
    char name[32];
    snprintf(name, sizeof name, "%zu-%zu", desk, round);
    if (round % 8 == 0) {
        bnd_loading_begin();
    }
    Letter *letter = bnd_new(Letter, .outer = office, .name = name);
    bnd_set_string(letter, text, name);
    bnd_set(office, desks[desk], letter);
    bnd_table_put(table, letter, letter->stamp);
    if (round % 8 == 0) {
        bnd_loading_publish();
    }
    posts[round % POSTS] = bnd_weak_of(letter).id;
    check(bnd_find(office, name) == letter, "a name was lost");
}

static void letter_read(size_t round) {
    bnd_handle pinned = bnd_weak_pin((bnd_weak){posts[round * 7 % POSTS]});
    bnd_guard_enter();
    const Letter *letter = bnd_handle_get(pinned);
    check(!letter || bnd_table_get(table, letter) == letter->stamp, "a table entry was lost");
    if (round % 64 == 0) {
        BND_EACH(Stamp, stamp) {
            check(stamp->value == 42, "iteration found a half-made object");
        }
    }
    bnd_guard_leave();
    bnd_release(pinned);
}

static void *clerk_run(void *desk) {
    for (size_t round = 0; round < ROUNDS; round++) {
        letter_write((size_t)desk, round);
        letter_read(round);
    }
    working--;
    return NULL;
}

static void office_run(void) {
    office = bnd_new(Office);
    table = bnd_table_new(BND_WEAK_KEYS);
    BND_SCOPE(office, table);
    pthread_t clerks[THREADS];
    for (size_t desk = 0; desk < THREADS; desk++) {
        pthread_create(&clerks[desk], NULL, clerk_run, (void *)desk);
    }
    for (uint32_t round = 0; working; round++) {
        bnd_cycle_request(round % 5 ? BND_CYCLE_YOUNG : BND_CYCLE_FULL);
        bnd_step(round % 200);
    }
    for (size_t desk = 0; desk < THREADS; desk++) {
        pthread_join(clerks[desk], NULL);
    }
    bnd_collect();
    check(bnd_table_count(table) == THREADS, "the survivors are not the reachable");
}

int main(int argc, char **argv) {
    uint64_t seed = argc > 1 ? strtoull(argv[1], NULL, 10) : 1;
    const char *failure =
        graph_model_run_threads((struct model_options){seed, 15000, 150, .steps = true}, THREADS);
    check(!failure, failure);
    office_run();
    return (int)bnd_shutdown(stderr, BND_TEXT);
}
