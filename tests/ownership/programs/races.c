// Pins race with the last release. Each owner writes to the value, and its destructor reads it all.
#include <binned/ownership.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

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
    return deaths != 2 * VALUES * ROUNDS || visits_seen != visits_made || dead_pins;
}
