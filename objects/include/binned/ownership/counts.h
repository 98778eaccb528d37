// The counting behind shared pointers and counted values. All of it is private.
//
// One word holds two numbers, so that one load can tell a sole owner that it needs no atomic
// operation. The low half counts strong references. The high half counts a shared value's weak
// references, plus one for all the strong ones; for a counted value it locates the ID.
#ifndef BND_OWNERSHIP_COUNTS_H
#define BND_OWNERSHIP_COUNTS_H

#include <binned/ownership/common.h>
#include <sys/single_threaded.h>

#ifdef __cplusplus
extern "C" {
#endif

// Not uint64_t: the compiler would have to assume that a store of any size_t changes a count.
typedef unsigned long long bnd_private_counts;

// Each is the position of its lowest bit.
typedef enum bnd_private_half { BND_PRIVATE_LOW = 0, BND_PRIVATE_HIGH = 32 } bnd_private_half;

BND_API __attribute__((noreturn, cold)) void
bnd_private_count_fail(const bnd_private_counts *counts, int32_t before, int step);

// Signed, so that one test finds both zero and overflow, long before threads could wrap it.
BND_PRIVATE_INLINE int32_t bnd_private_count_in(bnd_private_counts counts, bnd_private_half half) {
    return (int32_t)(uint32_t)(counts >> half);
}

BND_PRIVATE_INLINE bnd_private_counts bnd_private_counts_read(const bnd_private_counts *counts,
                                                              bool shared) {
    return shared ? __atomic_load_n(counts, __ATOMIC_ACQUIRE) : *counts;
}

BND_PRIVATE_INLINE bool bnd_private_counts_are_atomic(bool shared) {
    return shared && BND_PRIVATE_LIKELY(!__libc_single_threaded);
}

// Adds 1 or -1 to a count that must be positive, and returns whether that made it zero.
// `shared` says whether other threads may use it.
BND_PRIVATE_INLINE bool bnd_private_count_step(bnd_private_counts *counts, bnd_private_half half,
                                               int step, bool shared) {
    bnd_private_counts change = (bnd_private_counts)step << half;
    bnd_private_counts seen;
    if (bnd_private_counts_are_atomic(shared)) {
        seen = __atomic_fetch_add(counts, change, step > 0 ? __ATOMIC_RELAXED : __ATOMIC_ACQ_REL);
    } else {
        seen = *counts;
        *counts = seen + change;
    }
    int32_t before = bnd_private_count_in(seen, half);
    if (BND_PRIVATE_LIKELY(before > (step < 0))) {
        return false;
    }
    if (before <= 0) {
        bnd_private_count_fail(counts, before, step);
    }
    return true;
}

// Adds a strong reference unless the last one is gone. The test and the addition are one step.
BND_PRIVATE_INLINE bool bnd_private_count_pin(bnd_private_counts *counts, bool shared) {
    bnd_private_counts seen = bnd_private_counts_read(counts, shared);
    int32_t before;
    while (BND_PRIVATE_LIKELY((before = bnd_private_count_in(seen, BND_PRIVATE_LOW)) > 0)) {
        if (!bnd_private_counts_are_atomic(shared)) {
            *counts = seen + 1;
            return true;
        }
        if (BND_PRIVATE_LIKELY(__atomic_compare_exchange_n(counts, &seen, seen + 1, true,
                                                           __ATOMIC_ACQUIRE, __ATOMIC_RELAXED))) {
            return true;
        }
    }
    if (before) {
        bnd_private_count_fail(counts, before, 1);
    }
    return false;
}

// Drops a strong reference, with no atomic operation, if nobody else has one of any kind. The
// counts are then `sole`.
BND_PRIVATE_INLINE bool bnd_private_count_drop_sole(bnd_private_counts *counts,
                                                    bnd_private_counts sole, bool shared) {
    if (bnd_private_counts_read(counts, shared) != sole) {
        return false;
    }
    *counts = sole - 1;
    return true;
}

// For the moment at which it is read.
BND_PRIVATE_INLINE uint32_t bnd_private_count_strong(const bnd_private_counts *counts) {
    return (uint32_t)__atomic_load_n(counts, __ATOMIC_RELAXED);
}

#ifdef __cplusplus
}
#endif

#endif
