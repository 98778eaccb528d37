// Sizes and small helpers that the whole allocator shares.
//
// Lock order: fork registration, stdio's list, the profiler's, cache registry, decay, recyclers,
// depots, span shards, the map's, records. Only fork holds a span shard's lock together with a
// depot's or another shard's.
#pragma once

#include <binned/private.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)

#define UNIT_SHIFT BND_PRIVATE_UNIT_SHIFT
#define UNIT_SIZE ((size_t)BND_PRIVATE_UNIT_SIZE)
#define HUGE_PAGE_SIZE (2 * MIB)
#define MIN_ALIGNMENT ((size_t)16)
#define CACHE_LINE 64
#define WORD_BITS 64U
// Threads are spread over at most this many sets of locks.
#define SHARD_LIMIT 32

// Lets the compiler reach a variable without the global offset table.
#define HIDDEN __attribute__((visibility("hidden")))
// For big, sparse tables. The linker puts these last, so the small variables share a page or two.
#define LARGE HIDDEN __attribute__((common))
#define INLINE static inline __attribute__((always_inline))
#define NOINLINE __attribute__((noinline))
#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

// For values that are hints, counters, or ordered by something else.
#define relaxed_load(object) atomic_load_explicit(object, memory_order_relaxed)
#define relaxed_store(object, value) atomic_store_explicit(object, value, memory_order_relaxed)
#define relaxed_add(object, value) atomic_fetch_add_explicit(object, value, memory_order_relaxed)
#define relaxed_sub(object, value) atomic_fetch_sub_explicit(object, value, memory_order_relaxed)
// For a counter with one writer at a time, and readers anywhere.
#define owner_add(object, value) relaxed_store(object, relaxed_load(object) + (value))
#define owner_sub(object, value) relaxed_store(object, relaxed_load(object) - (value))

INLINE size_t min_size(size_t a, size_t b) {
    return a < b ? a : b;
}

INLINE size_t max_size(size_t a, size_t b) {
    return a > b ? a : b;
}

INLINE size_t clamp_size(size_t value, size_t low, size_t high) {
    return min_size(max_size(value, low), high);
}

INLINE size_t sub_or_zero(size_t a, size_t b) {
    return a > b ? a - b : 0;
}

INLINE uintptr_t align_down(uintptr_t value, size_t alignment) {
    return value & ~(alignment - 1);
}

INLINE uintptr_t align_up(uintptr_t value, size_t alignment) {
    return align_down(value + alignment - 1, alignment);
}

INLINE unsigned lowest_bit(uint64_t bits) {
    return (unsigned)__builtin_ctzll(bits);
}

INLINE unsigned highest_bit(uint64_t bits) {
    return WORD_BITS - 1 - (unsigned)__builtin_clzll(bits);
}

INLINE unsigned bit_count(uint64_t bits) {
    // Baseline x86-64 has no instruction for it, and the compiler's own is a call.
    bits -= bits >> 1 & 0x5555555555555555;
    bits = (bits & 0x3333333333333333) + (bits >> 2 & 0x3333333333333333);
    return (unsigned)(((bits + (bits >> 4)) & 0x0f0f0f0f0f0f0f0f) * 0x0101010101010101 >> 56);
}

// Bits `first` to `last`, both included.
INLINE uint64_t bit_range(size_t first, size_t last) {
    return (~0ULL << first) & (~0ULL >> (WORD_BITS - 1 - last));
}

// The first set bit at or after `from`, or `words * WORD_BITS` if there is none.
INLINE size_t bitmap_next(const uint64_t *bitmap, size_t words, size_t from) {
    uint64_t wanted = ~0ULL << (from % WORD_BITS);
    for (size_t word = from / WORD_BITS; word < words; word++, wanted = ~0ULL) {
        if (bitmap[word] & wanted) {
            return word * WORD_BITS + lowest_bit(bitmap[word] & wanted);
        }
    }
    return words * WORD_BITS;
}

INLINE void bitmap_assign(uint64_t *bitmap, size_t bit, bool value) {
    uint64_t *word = &bitmap[bit / WORD_BITS];
    *word = (*word & ~(1ULL << (bit % WORD_BITS))) | (uint64_t)value << (bit % WORD_BITS);
}

INLINE void peak_raise(_Atomic size_t *peak, size_t value) {
    size_t seen = relaxed_load(peak);
    while (value > seen && !atomic_compare_exchange_weak(peak, &seen, value)) {
    }
}

// Addresses from `start` up to, but without, `end`. Empty if start >= end.
struct range {
    uintptr_t start;
    uintptr_t end;
};

INLINE size_t range_size(struct range range) {
    return sub_or_zero(range.end, range.start);
}

// The whole aligned pieces inside a range.
INLINE struct range range_inner(struct range range, size_t alignment) {
    return (struct range){align_up(range.start, alignment), align_down(range.end, alignment)};
}

// The aligned pieces that a range touches.
INLINE struct range range_outer(struct range range, size_t alignment) {
    return (struct range){align_down(range.start, alignment), align_up(range.end, alignment)};
}

INLINE struct range range_overlap(struct range a, struct range b) {
    return (struct range){max_size(a.start, b.start), min_size(a.end, b.end)};
}
