#include "span_shard.h"

#include "footprint.h"

// Threads leave the main shard when more than one of their turns in about sixteen has to wait.
#define FRICTION_OF_A_WAIT 16
#define FRICTION_LIMIT (8 * FRICTION_OF_A_WAIT)

LARGE struct span_shard span_shards[SHARD_LIMIT];
static _Atomic uint64_t open_shards; // a bit each; written under the main shard's lock

void span_shard_leave(struct span_shard *shard) {
    size_t idle = relaxed_load(&shard->idle);
    if (idle != shard->idle_reported) {
        footprint_add_idle(span_shard_index(shard), IDLE_IN_SPANS, idle - shard->idle_reported);
        shard->idle_reported = idle;
    }
    lock_release(&shard->lock);
}

void span_shard_open(size_t index) {
    relaxed_store(&open_shards, relaxed_load(&open_shards) | 1ULL << index);
}

struct span_shard *span_shard_enter_for(size_t thread_shard) {
    struct span_shard *own = &span_shards[thread_shard];
    // Under a limit on addresses, no free span may be out of reach.
    bool may_leave = thread_shard != MAIN_SHARD && !os_addresses_are_scarce();
    if (may_leave && relaxed_load(&open_shards) >> thread_shard & 1) {
        span_shard_enter(own);
        return own;
    }
    struct span_shard *main = &span_shards[MAIN_SHARD];
    bool waits = !lock_try(&main->lock);
    if (waits) {
        lock_wait(&main->lock);
    }
    if (may_leave && (waits || own->friction)) {
        own->friction = (uint16_t)(own->friction + (waits ? FRICTION_OF_A_WAIT : -1));
        if (own->friction >= FRICTION_LIMIT) {
            span_shard_open(thread_shard);
        }
    }
    return main;
}

struct span_shard *span_shard_next(const struct span_shard *shard) {
    uint64_t later = relaxed_load(&open_shards) >> span_shard_index(shard) >> 1;
    return later ? &span_shards[span_shard_index(shard) + 1 + lowest_bit(later)] : NULL;
}

// Also those of the shards that are not open: one may open while the others are being unlocked.
void span_visit_locks(lock_visitor *visit) {
    for (size_t index = 0; index < SHARD_LIMIT; index++) {
        visit(&span_shards[index].lock);
    }
}
