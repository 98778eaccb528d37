// A hash table of links embedded in its items. It splits one bucket at a time, so an insertion
// never pauses to rehash, and it cannot fail: without memory the chains only grow longer.
#pragma once

#include "objects/segments.h"

enum { HASH_FIRST_BUCKETS = 64 };

struct hash {
    size_t count;         // of links
    bool keeps_buckets;   // until hash_trim, for a table that empties and fills often
    size_t added_buckets; // beyond the first ones
    bnd_private_link *first[HASH_FIRST_BUCKETS]; // so that a zeroed table works
    struct segments added;                       // of link pointers
};

// The chain that holds every link with this hash, among others.
bnd_private_link *hash_chain(struct hash *table, uint64_t hash);
void hash_insert(struct hash *table, bnd_private_link *link, uint64_t hash);
// Does nothing if the link is not in the table.
void hash_remove(struct hash *table, bnd_private_link *link);
// Frees the buckets of an empty table.
void hash_trim(struct hash *table);

uint64_t hash_text(const char *text, size_t length);

static inline uint64_t hash_pair(uint64_t a, uint64_t b) {
    const uint64_t golden_ratio = UINT64_C(0x9e3779b97f4a7c15);
    __uint128_t product = (__uint128_t)(a ^ golden_ratio) * (b * golden_ratio | 1);
    return (uint64_t)(product >> WORD_BITS) ^ (uint64_t)product;
}
