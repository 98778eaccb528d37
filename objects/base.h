// Small tools that the whole layer uses, and its locks.
#pragma once

#include <binned/objects/types.h>
#include <binned/private.h>
#include <errno.h>
#include <string.h>
#include <time.h>

#define likely BND_PRIVATE_LIKELY
#define unlikely BND_PRIVATE_UNLIKELY
#define ALWAYS_INLINE inline __attribute__((always_inline))
#define NEVER_INLINE __attribute__((noinline))
#define HIDDEN __attribute__((visibility("hidden")))

#define load_relaxed(address) __atomic_load_n(address, __ATOMIC_RELAXED)
#define load_acquire(address) __atomic_load_n(address, __ATOMIC_ACQUIRE)
#define store_relaxed(address, value) __atomic_store_n(address, value, __ATOMIC_RELAXED)
#define store_release(address, value) __atomic_store_n(address, value, __ATOMIC_RELEASE)
#define fetch_or(address, bits) __atomic_fetch_or(address, bits, __ATOMIC_SEQ_CST)
#define fetch_and(address, bits) __atomic_fetch_and(address, bits, __ATOMIC_SEQ_CST)
#define add_fetch(address, amount) __atomic_add_fetch(address, amount, __ATOMIC_SEQ_CST)
#define sub_fetch(address, amount) __atomic_sub_fetch(address, amount, __ATOMIC_SEQ_CST)

#define container_of(member_address, Type, member) \
    ((Type *)(void *)((char *)(member_address)-offsetof(Type, member)))

enum {
    KIB = 1024,
    MIB = 1024 * KIB,
    WORD_BITS = 64,
    MICROSECOND = 1000, // times are in nanoseconds
    MILLISECOND = 1000 * MICROSECOND,
    SECOND = 1000 * MILLISECOND,
};

// A thread that holds one of these takes only later ones. While the world is stopped, the collector
// needs none but LOCK_HANDLES and LOCK_CLASSES, whose data is also used outside guards, and
// LOCK_LOG between its markers.
enum lock {
    LOCK_CLASSES, // held while a class's hooks build its default object, so it is recursive
    LOCK_PLACES,
    LOCK_CLUSTERS,
    LOCK_TABLES,
    LOCK_HANDLES,
    LOCK_WEAK,
    LOCK_CHUNKS,
    LOCK_LOG,
    LOCK_WORLD,
    LOCK_COUNT,
};

void lock_take(enum lock lock);
bool lock_try(enum lock lock); // not for LOCK_CLASSES
void lock_drop(enum lock lock);
// Waits for lock_wake, or until clock_now reaches `deadline`.
void lock_wait(enum lock lock, uint64_t deadline);
void lock_wake(void);
void lock_forget_waiters(void);

// Makes room for `needed` items in a malloc'ed array, given the address of its pointer.
bool vector_reserve(void *items, size_t *capacity, size_t needed, size_t item_size);

static inline size_t size_min(size_t a, size_t b) {
    return a < b ? a : b;
}

static inline size_t size_max(size_t a, size_t b) {
    return a > b ? a : b;
}

static inline size_t round_up(size_t size, size_t power_of_two) {
    return (size + power_of_two - 1) & ~(power_of_two - 1);
}

static inline uint64_t bit_at(size_t index) {
    return UINT64_C(1) << (index % WORD_BITS);
}

static inline unsigned bits_lowest(uint64_t bits) {
    return (unsigned)__builtin_ctzll(bits);
}

static inline unsigned bits_highest(uint64_t bits) {
    return WORD_BITS - 1 - (unsigned)__builtin_clzll(bits);
}

// Most words are all zeros or all ones, and baseline x86-64 has no instruction for the rest.
static inline size_t bits_count(uint64_t bits) {
    if (bits == 0 || bits == UINT64_MAX) {
        return bits & WORD_BITS;
    }
    const uint64_t ones = UINT64_MAX / UINT8_MAX; // in each byte; the builtin would be a call
    bits -= bits >> 1 & ones * 0x55;
    bits = (bits & ones * 0x33) + (bits >> 2 & ones * 0x33);
    return (size_t)(((bits + (bits >> 4)) & ones * 0x0f) * ones >> (WORD_BITS - __CHAR_BIT__));
}

static inline uint64_t clock_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * SECOND + (uint64_t)now.tv_nsec;
}

static inline bool fail_with(int error) {
    errno = error;
    return false;
}

static inline void *null_with(int error) {
    errno = error;
    return NULL;
}
