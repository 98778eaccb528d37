#include "objects/barrier.h"

#include "objects/object.h"

// A program that stores and never steps must not grow the log for ever. Past this many packets,
// threads mark what they log, and so log each object at most once. That is work outside the steps'
// budget, so a big heap, whose sweep takes many steps, may have a log of a share of its size.
enum { LONG_LOG_PACKETS = 256, LONG_LOG_HEAP_DIVISOR = 64 };

// Under LOCK_LOG.
static struct {
    struct packet *first;
    struct packet *last;
    size_t count;             // of packets
    size_t total;             // of entries ever submitted
    struct packet *discarded; // by a full cycle, and yet to be freed
} queue;

// Does the marking that an entry asks for. Returns whether the object must still be scanned.
static bool entry_apply(uintptr_t entry) {
    enum log_tag tag = entry & LOG_TAG_MASK;
    struct spot spot = spot_of((void *)(entry - tag));
    if (chunk_is_in(spot.chunk, SET_UNPREPARED)) {
        lock_take(LOCK_CHUNKS);
        chunk_prepare(spot.chunk);
        lock_drop(LOCK_CHUNKS);
    }
    if (tag == LOG_MARK_CONDEMNED && !spot_test(spot, BITMAP_CONDEMNED)) {
        return false;
    }
    return spot_set(spot, BITMAP_MARKED) || tag == LOG_SCAN;
}

static void packet_compact(struct packet *packet) {
    size_t kept = 0;
    for (size_t index = 0; index < packet->count; index++) {
        uintptr_t entry = packet->entries[index];
        if (entry_apply(entry)) {
            packet->entries[kept++] = (entry & ~(uintptr_t)LOG_TAG_MASK) | LOG_SCAN;
        }
    }
    packet->count = kept;
}

void log_submit(struct mutator *thread) {
    struct packet *packet = thread->log;
    if (!packet) {
        return;
    }
    lock_take(LOCK_LOG);
    thread->log = packet->next = NULL;
    *(queue.first ? &queue.last->next : &queue.first) = packet;
    queue.last = packet;
    queue.total += packet->count;
    store_relaxed(&queue.count, queue.count + 1);
    lock_drop(LOCK_LOG);
}

static NEVER_INLINE void log_append_slowly(const void *object, enum log_tag tag) {
    mutator_attach();
    size_t most =
        size_max(LONG_LOG_PACKETS, heap_bytes() / LONG_LOG_HEAP_DIVISOR / sizeof(struct packet));
    if (mutator.log && load_relaxed(&queue.count) >= most) {
        packet_compact(mutator.log);
    }
    if (!mutator.log || mutator.log->count > PACKET_ENTRIES / 2) {
        log_submit(&mutator);
        int saved_errno = errno;
        struct packet *packet = bnd_malloc(sizeof *packet);
        errno = saved_errno;
        if (!packet) {
            if (entry_apply((uintptr_t)object | tag)) {
                chunk_join(chunk_of(object), SET_OVERFLOWED);
            }
            return;
        }
        packet->count = 0;
        store_relaxed(&mutator.log, packet); // a forking thread reads it
    }
    mutator.log->entries[mutator.log->count++] = (uintptr_t)object | tag;
}

void log_append(const void *object, enum log_tag tag) {
    struct packet *packet = mutator.log;
    if (likely(packet && packet->count < PACKET_ENTRIES)) {
        packet->entries[packet->count++] = (uintptr_t)object | tag;
    } else {
        log_append_slowly(object, tag);
    }
}

bool log_is_pending(void) {
    return load_relaxed(&queue.count);
}

struct packet *log_take(void) {
    lock_take(LOCK_LOG);
    struct packet *packet = queue.first;
    if (packet) {
        queue.first = packet->next;
        store_relaxed(&queue.count, queue.count - 1);
    }
    lock_drop(LOCK_LOG);
    return packet;
}

size_t log_total(void) {
    return queue.total;
}

void log_discard(void) {
    if (queue.first) {
        queue.last->next = queue.discarded;
        queue.discarded = queue.first;
        queue.first = NULL;
        queue.count = 0;
    }
}

bool log_free_discarded(void) {
    struct packet *packet = queue.discarded;
    if (packet) {
        queue.discarded = packet->next;
        bnd_free(packet);
    }
    return queue.discarded;
}

void log_declare_lost(void) {
    struct chunk *chunk;
    FOR_EACH_CHUNK(chunk, SET_ALL) {
        chunk_join(chunk, SET_OVERFLOWED);
    }
}

static inline void store_log(bnd_object *owner, const bnd_object *value) {
    enum watch watch = object_watch(owner);
    if (!value) {
        return;
    }
    if (heap.stage == STAGE_MARKING) {
        log_append(value, watch == WATCH_NONE ? LOG_MARK_CONDEMNED : LOG_MARK);
    } else if (watch == WATCH_SCANNED) {
        object_watch_set(owner, WATCH_NONE);
        log_append(owner, LOG_SCAN);
    } else if (watch == WATCH_WIDE) {
        log_append(value, LOG_MARK);
    }
}

static NEVER_INLINE void store_log_with_care(bnd_object *owner, const bnd_object *value) {
    object_check(owner, "a store");
    // Only a hook can rightly have a dead owner, and finding out costs cache misses.
    if (mutator.hooks || heap.verify ? object_is_dead(owner)
                                     : object_has(owner, BND_BEGIN_DESTROYED)) {
        return;
    }
    if (value && heap.verify) {
        object_check_exists(value, "a store");
    }
    if (value && heap.check_dead && object_is_dead(value)) {
        bnd_private_fail("a dead object of class %s was stored in a live one of class %s",
                         type_name_of(value), type_name_of(owner));
    }
    if (object_has(owner, BND_CLUSTERED)) {
        struct spot spot = spot_of(owner);
        uint64_t *changed = &annex_find(spot)->changed;
        if (!(load_relaxed(changed) & bit_at(spot.bit))) {
            fetch_or(changed, bit_at(spot.bit));
        }
    }
    if (value && object_is_class_default(owner)) {
        type_defaults_link(type_of(owner));
    }
    store_log(owner, value);
}

void bnd_private_barrier(void *owner, const void *value) {
    const uint16_t special = BND_CLUSTERED | BND_DEFAULT_OBJECT | BND_BEGIN_DESTROYED;
    if (unlikely(heap.check_dead || object_has(owner, special))) {
        store_log_with_care(owner, value);
    } else {
        store_log(owner, value);
    }
}
