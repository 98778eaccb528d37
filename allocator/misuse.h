// Catches frees of what is not a live block.
#pragma once

#include "map.h"

extern HIDDEN uintptr_t misuse_secret;

// A small block's first word holds this from when it is freed until it is allocated again.
// The bitmap cannot tell: to it, a cached block is in use.
INLINE uintptr_t freed_key(uintptr_t block) {
    return block ^ misuse_secret;
}

// Whatever type the program stored there.
typedef uintptr_t __attribute__((may_alias)) block_word;

// The checks of the fast paths. A block that fails them may still be live: a released page reads as
// zero, so for such a word only the bitmap can tell.
INLINE bool block_looks_live(const void *block, unsigned tag, uint32_t reciprocal) {
    if (unlikely(!block_starts_at((uintptr_t)block, reciprocal))) {
        return false;
    }
    uintptr_t first_word = *(const block_word *)block;
    return likely(first_word != freed_key((uintptr_t)block)) &&
           likely(first_word | (tag & TAG_KEYS_WHOLE));
}

__attribute__((noreturn, cold)) void misuse_double_free(uintptr_t address);
__attribute__((noreturn, cold)) void misuse_inside_block(uintptr_t address);
// Works out what stands at an address of ours that is not a live block, and says so.
__attribute__((noreturn, cold)) void misuse_report(uintptr_t address);

// For pointers that are not ours. These stop the program; the shim has its own, which pass them on.
void foreign_free(void *block);
void *foreign_realloc(void *block, size_t size);
size_t foreign_usable_size(const void *block);
