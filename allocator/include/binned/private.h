// What Binned's other libraries need of the allocator. Not for programs: it changes in any release.
#ifndef BND_PRIVATE_H
#define BND_PRIVATE_H

#include <binned/malloc.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { BND_PRIVATE_UNIT_SHIFT = 16, BND_PRIVATE_UNIT_SIZE = 1 << BND_PRIVATE_UNIT_SHIFT };

// Whole aligned 64 KiB units from the span heap, for a layer that lays out its own blocks.
// They count as in use, and against the limit. The contents are undefined.
// `alignment` is a power of two, or 0. Returns NULL with ENOMEM.
BND_API void *bnd_private_units_acquire(size_t count, size_t alignment, void *owner);
// Takes what acquire returned. Makes no system call: the pages go back to the OS in
// bnd_private_release_step, or when malloc next tends the heap.
BND_API void bnd_private_units_release(void *start);
// Gives the OS about `bytes` of the free memory past the allowance. Returns true if more is due.
BND_API bool bnd_private_release_step(size_t bytes);

// Gives the OS the 4 KiB pages of one held unit whose bits are set; bit 0 is the lowest page.
// Their contents become undefined.
BND_API void bnd_private_unit_discard(void *unit, uint16_t pages);
// Call before using discarded pages again. Returns false at the memory limit.
BND_API bool bnd_private_unit_restore(void *unit);

// Counts memory that the caller mapped itself as in use. Returns false at the memory limit.
BND_API bool bnd_private_charge(size_t bytes);
BND_API void bnd_private_credit(size_t bytes);

// The table behind bnd_private_unit_owner. Its address never changes.
typedef void *const *const *bnd_private_owner_table;
BND_API bnd_private_owner_table bnd_private_owners(void);

// The `owner` given to acquire, for any address inside units that are held.
static inline void *bnd_private_unit_owner(bnd_private_owner_table table, const void *address) {
    uintptr_t bits = (uintptr_t)address;
    return table[bits >> 32][(uint16_t)(bits >> BND_PRIVATE_UNIT_SHIFT)];
}

// Gives one held unit another owner.
static inline void bnd_private_unit_hand_over(bnd_private_owner_table table, const void *unit,
                                              void *owner) {
    uintptr_t bits = (uintptr_t)unit;
    ((void **)table[bits >> 32])[(uint16_t)(bits >> BND_PRIVATE_UNIT_SHIFT)] = owner;
}

// A unit that is cut into equal slots.
typedef struct bnd_private_slots {
    size_t size;
    size_t count;
    const uint64_t *free_bits;
} bnd_private_slots;

// Every owner starts with a pointer to one of these.
typedef struct bnd_private_owner_kind {
    // Names what stands at `address`, as in "an object of class Enemy", for the message with which
    // free and realloc stop. May use `buffer`; must not allocate.
    const char *(*describe)(void *owner, const void *address, char *buffer, size_t size);
    // For the profiler, which asks only while it has a block of the owner's on record. May be NULL.
    bnd_private_slots (*slots)(void *owner);
} bnd_private_owner_kind;

// For a layer that lays out its own blocks. While the profiler is sampling, offer it each new one.
// If it records the block, which is what true means, tell it before the block goes.
BND_API const bool *bnd_private_sampling_flag(void); // to be read with atomic loads
BND_API bool bnd_private_sample(const void *block, size_t size, const char *class_name);
// Also takes a block that was not recorded.
BND_API void bnd_private_unsample(const void *block);

// For the memory report: an arena has taken a chunk, or given one back if `bytes` is negative.
BND_API void bnd_private_count_arena_chunk(ptrdiff_t bytes);
// Lists the objects by class for it. May be called from any thread, also inside malloc, so it must
// not allocate, nor wait long for a lock.
typedef void bnd_private_class_lister(void (*list)(const char *class_name, size_t count,
                                                   size_t bytes));
BND_API void bnd_private_set_class_lister(bnd_private_class_lister *lister);

// An option's present value: a size in bytes, a count, or 0 or 1 for a switch.
BND_API size_t bnd_private_option(const char *name);
// Where that value is kept, for a fast path that follows it with atomic loads.
BND_API const size_t *bnd_private_option_address(const char *name);

// How many bytes the UTF-8 character at `start` has, or 0 if it is malformed.
static inline size_t bnd_private_character_length(const char *start) {
    const unsigned char *text = (const unsigned char *)start;
    static const struct {
        unsigned char first_low, first_high, second_low, second_high, length;
    } forms[] = {{0xc2, 0xdf, 0x80, 0xbf, 2}, {0xe0, 0xe0, 0xa0, 0xbf, 3},
                 {0xed, 0xed, 0x80, 0x9f, 3}, {0xe1, 0xef, 0x80, 0xbf, 3},
                 {0xf0, 0xf0, 0x90, 0xbf, 4}, {0xf4, 0xf4, 0x80, 0x8f, 4},
                 {0xf1, 0xf3, 0x80, 0xbf, 4}};
    for (size_t form = 0; form < sizeof forms / sizeof *forms; form++) {
        if (text[0] < forms[form].first_low || text[0] > forms[form].first_high) {
            continue;
        }
        bool valid = text[1] >= forms[form].second_low && text[1] <= forms[form].second_high;
        for (size_t at = 2; valid && at < forms[form].length; at++) {
            valid = text[at] >= forms[0].second_low && text[at] <= forms[0].second_high;
        }
        return valid ? forms[form].length : 0;
    }
    return text[0] < forms[0].second_low;
}

// Writes "binned: ", the line and a newline to stderr, unless the program has reused descriptor 2.
BND_API __attribute__((cold)) void bnd_private_warn(const char *line);
// Writes "binned: ", the message and a newline to stderr without allocating, then aborts.
BND_API __attribute__((noreturn, cold, format(printf, 1, 2))) void
bnd_private_fail(const char *format, ...);

#ifdef __cplusplus
}
#endif

#endif
