#include "objects/base.h"

#include <pthread.h>

static struct {
    pthread_mutex_t mutex; // zeroed is unlocked, so class constructors may run before ours
} __attribute__((aligned(64))) locks[LOCK_COUNT];

static pthread_cond_t woken = PTHREAD_COND_INITIALIZER;
static __thread unsigned class_lock_depth __attribute__((tls_model("initial-exec")));

void lock_take(enum lock lock) {
    if (lock != LOCK_CLASSES || class_lock_depth++ == 0) {
        pthread_mutex_lock(&locks[lock].mutex);
    }
}

bool lock_try(enum lock lock) {
    return pthread_mutex_trylock(&locks[lock].mutex) == 0;
}

void lock_drop(enum lock lock) {
    if (lock != LOCK_CLASSES || --class_lock_depth == 0) {
        pthread_mutex_unlock(&locks[lock].mutex);
    }
}

void lock_wait(enum lock lock, uint64_t deadline) {
    struct timespec until = {(time_t)(deadline / SECOND), (long)(deadline % SECOND)};
    int cancel_state; // a thread cancelled here would die holding the lock
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    pthread_cond_clockwait(&woken, &locks[lock].mutex, CLOCK_MONOTONIC, &until);
    pthread_setcancelstate(cancel_state, NULL);
}

void lock_wake(void) {
    pthread_cond_broadcast(&woken);
}

void lock_forget_waiters(void) {
    pthread_cond_init(&woken, NULL);
}

bool vector_reserve(void *items, size_t *capacity, size_t needed, size_t item_size) {
    enum { FIRST_CAPACITY = 4 };
    if (needed <= *capacity) {
        return true;
    }
    size_t grown = size_max(needed, size_max(*capacity * 2, FIRST_CAPACITY));
    void *block;
    memcpy(&block, items, sizeof block);
    block = bnd_realloc(block, grown * item_size);
    if (!block) {
        return false;
    }
    memcpy(items, &block, sizeof block);
    *capacity = grown;
    return true;
}
