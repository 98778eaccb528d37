#include "span_recycler.h"

#define BYTES_MAX (6 * MIB)
// One word holds the first link of a chain and, below it, the KiB in the chain.
#define CHAIN_SHIFT 16
#define KIB_MASK (((uint64_t)1 << CHAIN_SHIFT) - 1)
_Static_assert(BYTES_MAX / KIB <= KIB_MASK, "the count fits");

static struct link *chain_of(uint64_t word) {
    return (struct link *)(word >> CHAIN_SHIFT);
}

static size_t bytes_of(uint64_t word) {
    return (word & KIB_MASK) * KIB;
}

size_t span_recycler_bytes(const struct span_shard *shard) {
    return bytes_of(relaxed_load(&shard->recycled));
}

bool span_recycler_give(size_t own_shard, struct span *span) {
    struct span_shard *taker = &span_shards[span->taker];
    if (span->taker == own_shard || !relaxed_load(&taker->wants_recycled)) {
        return false;
    }
    relaxed_store(&span->use, SPAN_CACHED);
    uint64_t word = relaxed_load(&taker->recycled);
    uint64_t pushed = 0;
    do {
        if (bytes_of(word) + span->size > BYTES_MAX) {
            return false;
        }
        span->link.next = chain_of(word);
        pushed = (uint64_t)&span->link << CHAIN_SHIFT | (bytes_of(word) + span->size) / KIB;
    } while (!atomic_compare_exchange_weak_explicit(&taker->recycled, &word, pushed,
                                                    memory_order_release, memory_order_relaxed));
    return true;
}

static struct link *take_all(struct span_shard *shard) {
    return relaxed_load(&shard->recycled)
               ? chain_of(atomic_exchange_explicit(&shard->recycled, 0, memory_order_acquire))
               : NULL;
}

struct link *span_recycler_take(size_t shard) {
    if (!relaxed_load(&span_shards[shard].wants_recycled)) {
        relaxed_store(&span_shards[shard].wants_recycled, true);
    }
    return take_all(&span_shards[shard]);
}

void span_recycler_drain(size_t shard, bool all) {
    bool wanted =
        atomic_exchange_explicit(&span_shards[shard].wants_recycled, false, memory_order_relaxed);
    if (all || !wanted) {
        span_give_chain(take_all(&span_shards[shard]));
    }
}
