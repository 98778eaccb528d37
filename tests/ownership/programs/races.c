// Pins race with the last release. Each owner writes to the value, and its destructor reads it all.
#include <binned/ownership.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

enum { PINNERS = 3, VALUES = 2000, ROUNDS = 10, RETRIES = 4 };

typedef struct Value {
    BND_COUNTED;
    int visits[PINNERS];
    bool dead;
    BND_SELF;
} Value;

static atomic_long deaths, visits_made, visits_seen, dead_pins, failed_pins;

static void tally(atomic_long *total, long amount) {
    // Relaxed, so that the tallies order nothing for the code under test.
    atomic_fetch_add_explicit(total, amount, memory_order_relaxed);
}

static void value_destroy(Value *value) {
    value->dead = true;
    for (int pinner = 0; pinner < PINNERS; pinner++) {
        tally(&visits_seen, value->visits[pinner]);
    }
    tally(&deaths, 1);
}

BND_SHARED_TYPE(Value, value_destroy, BND_FROM_THIS);
BND_COUNTED_TYPE(Value, .destroy = value_destroy);

static Value_weak weak[PINNERS][VALUES];
static uint64_t ids[VALUES];
static pthread_barrier_t round_edge;
static atomic_int front; // the value that the first pinner has come to

static void visit(Value *value, int pinner) {
    if (value) {
        value->visits[pinner]++;
        tally(&dead_pins, value->dead);
    }
    tally(value ? &visits_made : &failed_pins, 1);
}

static void pin_both(int index, int pinner) {
    BND_SCOPED(Value_shared) shared = bnd_shared_pin(weak[pinner][index]);
    BND_SCOPED(Value_shared) again = bnd_shared_from_this(Value, shared.ptr);
    visit(again.ptr, pinner);
    BND_SCOPED(Value) *counted = bnd_counted_pin(Value, ids[index]);
    visit(counted, pinner);
    tally(&dead_pins, counted && bnd_counted_id(counted) != ids[index]);
}

static void *pin_everything(void *number) {
    int pinner = (int)(intptr_t)number;
    for (int round = 0; round < ROUNDS; round++) {
        pthread_barrier_wait(&round_edge);
        for (int index = 0; index < VALUES; index++) {
            if (!pinner) {
                atomic_store_explicit(&front, index, memory_order_relaxed);
            }
            for (int retry = 0; retry < RETRIES; retry++) {
                pin_both(index, pinner);
            }
            bnd_shared_release(&weak[pinner][index]);
        }
        pthread_barrier_wait(&round_edge);
    }
    return NULL;
}

static void make_and_release(void) {
    static Value_shared shared[VALUES];
    static Value *counted[VALUES];
    for (int index = 0; index < VALUES; index++) {
        shared[index] = bnd_shared_make(Value);
        counted[index] = bnd_counted_make(Value);
        ids[index] = bnd_counted_id(counted[index]);
        for (int pinner = 0; pinner < PINNERS; pinner++) {
            weak[pinner][index] = bnd_shared_weak(shared[index]);
        }
    }
    atomic_store(&front, -1);
    pthread_barrier_wait(&round_edge);
    for (int index = 0; index < VALUES; index++) {
        while (atomic_load_explicit(&front, memory_order_relaxed) < index) {
            sched_yield();
        }
        bnd_shared_release(&shared[index]);
        bnd_counted_release(counted[index]);
    }
    pthread_barrier_wait(&round_edge);
}

// A cache may keep plain pointers, which each value's `destroy` takes out under the cache's lock.
typedef struct Cached {
    BND_SELF;
} Cached;

static pthread_mutex_t cache_lock = PTHREAD_MUTEX_INITIALIZER;
static Cached *cached;
static atomic_bool cache_is_closed;
static atomic_long cached_deaths;

static void cache_set(Cached *value) {
    pthread_mutex_lock(&cache_lock);
    cached = value;
    pthread_mutex_unlock(&cache_lock);
}

static void cached_destroy(Cached *value) {
    (void)value;
    cache_set(NULL);
    tally(&cached_deaths, 1);
}

static void cached_delete(Cached *value) {
    cached_destroy(value);
    free(value);
}

BND_SHARED_TYPE(Cached, cached_destroy, BND_FROM_THIS);

static void *cache_look_up(void *unused) {
    while (!cache_is_closed) {
        pthread_mutex_lock(&cache_lock);
        BND_SCOPED(Cached_shared) found = bnd_shared_from_this(Cached, cached);
        pthread_mutex_unlock(&cache_lock);
    }
    return unused;
}

static bool cached_values_die_once(void) {
    pthread_t reader;
    pthread_create(&reader, NULL, cache_look_up, NULL);
    for (int index = 0; index < VALUES * ROUNDS; index++) {
        BND_SCOPED(Cached_shared)
        value = index % 2 ? bnd_shared_make(Cached)
                          : bnd_shared_adopt(Cached, calloc(1, sizeof(Cached)), cached_delete);
        cache_set(value.ptr);
    }
    cache_is_closed = true;
    pthread_join(reader, NULL);
    return cached_deaths == VALUES * ROUNDS;
}

int main(void) {
    pthread_t pinners[PINNERS];
    pthread_barrier_init(&round_edge, NULL, PINNERS + 1);
    for (intptr_t pinner = 0; pinner < PINNERS; pinner++) {
        pthread_create(&pinners[pinner], NULL, pin_everything, (void *)pinner);
    }
    for (int round = 0; round < ROUNDS; round++) {
        make_and_release();
    }
    for (int pinner = 0; pinner < PINNERS; pinner++) {
        pthread_join(pinners[pinner], NULL);
    }
    printf("%ld deaths; %ld pins held, %ld were seen, %ld failed and %ld were wrong\n",
           (long)deaths, (long)visits_made, (long)visits_seen, (long)failed_pins, (long)dead_pins);
    return deaths != 2 * VALUES * ROUNDS || visits_seen != visits_made || dead_pins ||
           !cached_values_die_once();
}
