// A mutex that spins briefly and then sleeps on a futex. Zero is unlocked.
#pragma once

#include "os.h"

enum { LOCK_FREE, LOCK_HELD, LOCK_AWAITED };

struct lock {
    _Atomic uint32_t state;
    _Atomic uint32_t waits; // how often it was found taken; counted by whoever then got it
};

void lock_wait(struct lock *lock);

INLINE bool lock_try(struct lock *lock) {
    uint32_t expected = LOCK_FREE;
    return atomic_compare_exchange_strong_explicit(&lock->state, &expected, LOCK_HELD,
                                                   memory_order_acquire, memory_order_relaxed);
}

INLINE void lock_acquire(struct lock *lock) {
    if (unlikely(!lock_try(lock))) {
        lock_wait(lock);
    }
}

INLINE void lock_release(struct lock *lock) {
    if (unlikely(atomic_exchange_explicit(&lock->state, LOCK_FREE, memory_order_release) ==
                 LOCK_AWAITED)) {
        os_wake_one(&lock->state);
    }
}

// Each module hands its locks to one of these, for fork.
typedef void lock_visitor(struct lock *lock);
lock_visitor lock_acquire_visited, lock_release_visited;
