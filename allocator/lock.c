#include "lock.h"

// A few microseconds: longer than nearly every hold, and about the cost of sleeping.
#define SPIN_LIMIT 256

static void spin_pause(void) {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#else
    __asm__ volatile("isb");
#endif
}

static void lock_await(struct lock *lock) {
    for (int spin = 0; spin < SPIN_LIMIT; spin++) {
        spin_pause();
        if (relaxed_load(&lock->state) == LOCK_FREE && lock_try(lock)) {
            return;
        }
    }
    while (atomic_exchange_explicit(&lock->state, LOCK_AWAITED, memory_order_acquire) !=
           LOCK_FREE) {
        os_wait(&lock->state, LOCK_AWAITED);
    }
}

void lock_wait(struct lock *lock) {
    lock_await(lock);
    owner_add(&lock->waits, 1);
}

void lock_acquire_visited(struct lock *lock) {
    lock_acquire(lock);
}

void lock_release_visited(struct lock *lock) {
    lock_release(lock);
}
