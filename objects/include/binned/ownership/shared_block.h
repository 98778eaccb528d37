// What shared pointers do, without their types. All of it is private, but for the flags.
#ifndef BND_OWNERSHIP_SHARED_BLOCK_H
#define BND_OWNERSHIP_SHARED_BLOCK_H

#include <binned/ownership/counts.h>

#ifdef __cplusplus
extern "C" {
#endif

// The flags of BND_SHARED_TYPE.
enum {
    BND_SINGLE_THREAD = 1 << 0, // the counts are not atomic
    BND_FROM_THIS = 1 << 1,     // the type has the member BND_SELF, for bnd_shared_from_this
};

typedef struct bnd_private_shared {
    void *value;
    struct bnd_private_shared_block *block; // NULL if the pointer is empty
} bnd_private_shared;

typedef void bnd_private_shared_ending(bnd_private_shared dead);
typedef void bnd_private_deleter(void *value);

// A made value follows its block.
typedef struct bnd_private_shared_block {
    bnd_private_shared_ending *ending; // or NULL
    bnd_private_counts counts;         // not first: the heap writes there, and a zero must last
} bnd_private_shared_block;

typedef struct bnd_private_adoption {
    bnd_private_shared_block block;
    bnd_private_deleter *deleter;
    bnd_private_shared *self; // the value's BND_SELF, or NULL
} bnd_private_adoption;

// Stands in for a type that has no BND_SELF, in code that is compiled but never runs.
typedef struct bnd_private_with_self {
    bnd_private_shared bnd_self;
} bnd_private_with_self;

// The lowest bit of `block` flags an atomic strong pointer that was copied or pinned. That is
// seldom the sole owner, so its release skips the look that would fetch a contended cache line once
// more.
enum { BND_PRIVATE_COPIED = 1 };

#define BND_PRIVATE_ONLY_WEAK (1ULL << BND_PRIVATE_HIGH)
#define BND_PRIVATE_SOLE_SHARE (BND_PRIVATE_ONLY_WEAK + 1)

BND_API void bnd_private_adoption_end(bnd_private_shared dead);

BND_PRIVATE_INLINE bnd_private_shared bnd_private_shared_of(const void *value,
                                                            bnd_private_shared_block *block) {
    bnd_private_shared pointer = {(void *)value, block};
    return pointer;
}

BND_PRIVATE_INLINE uintptr_t bnd_private_copy_flag(unsigned traits) {
    return traits & BND_SINGLE_THREAD || traits & BND_PRIVATE_WEAK ? 0 : BND_PRIVATE_COPIED;
}

BND_PRIVATE_INLINE bnd_private_shared_block *
bnd_private_unflagged(const bnd_private_shared_block *block, unsigned traits) {
    return (bnd_private_shared_block *)((uintptr_t)block & ~bnd_private_copy_flag(traits));
}

BND_PRIVATE_INLINE bnd_private_shared bnd_private_shared_make(size_t size, size_t alignment,
                                                              bnd_private_shared_ending *ending) {
    size_t offset = ((sizeof(bnd_private_shared_block) - 1) | (alignment - 1)) + 1;
    bnd_private_shared_block *block =
        (bnd_private_shared_block *)bnd_private_block_alloc(offset + size, alignment);
    if (BND_PRIVATE_UNLIKELY(!block)) {
        return bnd_private_shared_of(NULL, NULL);
    }
    block->ending = ending;
    block->counts = BND_PRIVATE_SOLE_SHARE;
    return bnd_private_shared_of((char *)block + offset, block);
}

BND_PRIVATE_INLINE void bnd_private_shared_born(bnd_private_shared first, bnd_private_shared *self,
                                                const char *origin) {
    if (self) {
        *self = first;
    }
    bnd_private_born(first.block, origin);
}

BND_PRIVATE_INLINE bnd_private_shared bnd_private_shared_adopt(const void *value,
                                                               bnd_private_deleter *deleter,
                                                               bnd_private_shared *self,
                                                               const char *origin) {
    const size_t extra = sizeof(bnd_private_adoption) - sizeof(bnd_private_shared_block);
    bnd_private_shared_block *block =
        value ? bnd_private_shared_make(extra, 1, bnd_private_adoption_end).block : NULL;
    if (BND_PRIVATE_UNLIKELY(!block)) {
        if (value) {
            deleter((void *)value);
        }
        return bnd_private_shared_of(NULL, NULL);
    }
    ((bnd_private_adoption *)block)->deleter = deleter;
    ((bnd_private_adoption *)block)->self = self;
    bnd_private_shared_born(bnd_private_shared_of(value, block), self, origin);
    return bnd_private_shared_of(value, block);
}

// Adds a reference with the traits `to`, given one with the traits `from`.
BND_PRIVATE_INLINE bnd_private_shared bnd_private_shared_convert(bnd_private_shared pointer,
                                                                 unsigned from, unsigned to,
                                                                 const char *site) {
    bool shared = !(from & BND_SINGLE_THREAD);
    if (BND_PRIVATE_LIKELY(pointer.block)) {
        bnd_private_shared_block *block = bnd_private_unflagged(pointer.block, from);
        pointer.block = (bnd_private_shared_block *)((uintptr_t)block | bnd_private_copy_flag(to));
        if (to & BND_PRIVATE_WEAK || !(from & BND_PRIVATE_WEAK)) {
            bnd_private_half half = to & BND_PRIVATE_WEAK ? BND_PRIVATE_HIGH : BND_PRIVATE_LOW;
            bnd_private_count_step(&block->counts, half, 1, shared);
            return pointer;
        }
        if (BND_PRIVATE_LIKELY(bnd_private_count_pin(&block->counts, shared))) {
            return pointer;
        }
    }
    if ((from | to) & BND_PRIVATE_NONNULL) {
        bnd_private_owner_fail("a pointer that must not be null is empty", site);
    }
    return bnd_private_shared_of(NULL, NULL);
}

// A copy of a value has its original's BND_SELF, and no owner.
BND_PRIVATE_INLINE bnd_private_shared bnd_private_shared_from_this(const void *value,
                                                                   const bnd_private_shared *self,
                                                                   unsigned flags) {
    // Atomic, since the end of an adopted value empties it before the deleter can take any lock.
    if (!value || __atomic_load_n(&self->value, __ATOMIC_RELAXED) != value) {
        return bnd_private_shared_of(NULL, NULL);
    }
    bnd_private_shared_block *block = __atomic_load_n(&self->block, __ATOMIC_RELAXED);
    return bnd_private_shared_convert(bnd_private_shared_of(value, block), flags | BND_PRIVATE_WEAK,
                                      flags, NULL);
}

BND_PRIVATE_INLINE void bnd_private_shared_release_weak(bnd_private_shared_block *block,
                                                        bool shared) {
    if (bnd_private_count_step(&block->counts, BND_PRIVATE_HIGH, -1, shared)) {
        bnd_private_block_free(block);
    }
}

// Once for each file, not at each release; and not in the library, so that sanitizers see it.
// Given a struct, gcc would load the caller's pointer as a vector, which stalls if it is fresh.
__attribute__((noinline, unused)) static void
bnd_private_shared_end(bnd_private_shared_block *block, bool shared, void *value) {
    bnd_private_died(block);
    if (block->ending) {
        block->ending(bnd_private_shared_of(value, block));
    }
    if (BND_PRIVATE_LIKELY(bnd_private_counts_read(&block->counts, true) ==
                           BND_PRIVATE_ONLY_WEAK)) {
        bnd_private_block_free(block);
    } else {
        bnd_private_shared_release_weak(block, shared);
    }
}

BND_PRIVATE_INLINE void bnd_private_shared_release(void *value, bnd_private_shared_block *block,
                                                   unsigned traits) {
    bool shared = !(traits & BND_SINGLE_THREAD);
    if (!block) {
        return;
    }
    if (traits & BND_PRIVATE_WEAK) {
        bnd_private_shared_release_weak(block, shared);
        return;
    }
    bool was_copied = (uintptr_t)block & bnd_private_copy_flag(traits);
    // bnd_shared_from_this holds no count, so even the sole owner may be racing with a pin.
    bool may_be_pinned = shared && traits & BND_FROM_THIS;
    bool was_sole = !was_copied && !may_be_pinned &&
                    bnd_private_count_drop_sole(&block->counts, BND_PRIVATE_SOLE_SHARE, shared);
    if (was_sole && BND_PRIVATE_LIKELY(!block->ending && !bnd_private_census_is_open())) {
        bnd_private_block_free(block);
        return;
    }
    block = bnd_private_unflagged(block, traits);
    if (was_sole || bnd_private_count_step(&block->counts, BND_PRIVATE_LOW, -1, shared)) {
        bnd_private_shared_end(block, shared, value);
    }
}

BND_PRIVATE_INLINE uint32_t bnd_private_shared_count(const bnd_private_shared_block *block) {
    return block ? bnd_private_count_strong(&bnd_private_unflagged(block, 0)->counts) : 0;
}

#ifdef __cplusplus
}
#endif

#endif
