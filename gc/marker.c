#include "gc/marker.h"

#include "gc/cluster.h"
#include "gc/table.h"
#include "objects/object.h"
#include "objects/place.h"

#include <pthread.h>

enum {
    // An object with more references than this costs more to scan again than its stores do to log.
    WIDE_REFERENCES = 16 * KIB,
    UNUSUAL_FLAGS = BND_CLUSTERED | FLAG_HAS_OUTER | FLAG_TABLE_KEY,
};

// The lock is held only inside a step, and so never at a fork.
static struct {
    pthread_mutex_t lock;
    struct task *first;
} tasks;

static void stack_enter(struct marker *marker, struct packet *packet) {
    marker->packet = packet;
    marker->top = packet->entries + packet->count;
}

static NEVER_INLINE void stack_push_slowly(struct marker *marker, bnd_object *object) {
    struct packet *packet = marker->spare ? marker->spare : bnd_malloc(sizeof *packet);
    if (!packet) {
        chunk_join(chunk_of(object), SET_OVERFLOWED);
        return;
    }
    marker->spare = NULL;
    marker->packet->count = PACKET_ENTRIES;
    packet->next = marker->packet;
    packet->count = 0;
    stack_enter(marker, packet);
    *marker->top++ = (uintptr_t)object;
}

// Goes down from an empty packet. Returns false at the floor.
static bool stack_descend(struct marker *marker) {
    struct packet *empty = marker->packet;
    bnd_free(marker->spare);
    marker->spare = empty->next ? empty : NULL;
    if (empty->next) {
        stack_enter(marker, empty->next);
    }
    return marker->spare;
}

// The part of a marker that its inner loops keep in registers.
struct hot {
    struct marker *marker;
    bnd_private_owner_table owners;
    uintptr_t *top;
    uintptr_t *bottom; // of the packet
    size_t objects, bytes;
};

static ALWAYS_INLINE struct hot hot_load(struct marker *marker) {
    return (struct hot){marker, heap.owners, marker->top, marker->packet->entries, 0, 0};
}

static ALWAYS_INLINE void hot_store(struct hot hot) {
    hot.marker->top = hot.top;
    hot.marker->objects += hot.objects;
    hot.marker->bytes += hot.bytes;
}

static ALWAYS_INLINE void hot_push(struct hot *hot, bnd_object *object) {
    if (likely(hot->top < hot->bottom + PACKET_ENTRIES)) {
        *hot->top++ = (uintptr_t)object;
    } else {
        hot_store(*hot);
        stack_push_slowly(hot->marker, object);
        *hot = hot_load(hot->marker);
    }
}

// Reads only the side tables, never the object. Returns false if it was marked already.
static ALWAYS_INLINE bool hot_mark(struct hot *hot, struct chunk *chunk, bnd_object *object,
                                   bool shared) {
    size_t slot = (uintptr_t)object % CHUNK_SIZE * chunk->reciprocal >> RECIPROCAL_SHIFT;
    uint64_t *word = &chunk->words[slot / WORD_BITS];
    uint64_t marks = load_relaxed(word);
    uint64_t bit = bit_at(slot);
    if (marks & bit) {
        return false;
    }
    if (!shared) {
        store_relaxed(word, marks | bit);
    } else if (fetch_or(word, bit) & bit) {
        return false;
    }
    hot->objects++;
    hot->bytes += chunk->slot_size;
    if (chunk->traced) {
        hot_push(hot, object);
    }
    return true;
}

static ALWAYS_INLINE void hot_follow(struct hot *hot, bnd_object **slot, bool shared) {
    bnd_object *object = load_relaxed(slot);
    if (!object) {
        return;
    }
    struct chunk *chunk = bnd_private_unit_owner(hot->owners, object);
    if (unlikely(chunk->killed) && object_has(object, BND_GARBAGE)) {
        store_relaxed(slot, NULL);
    } else {
        hot_mark(hot, chunk, object, shared);
    }
}

static void slots_follow(struct marker *marker, bnd_object **slots, size_t count) {
    struct hot hot = hot_load(marker);
    bool shared = marker->shared;
    for (size_t index = 0; index < count; index++) {
        hot_follow(&hot, &slots[index], shared);
    }
    hot_store(hot);
    marker->work += count;
}

static void marker_visit(bnd_tracer *tracer, bnd_object **slot) {
    struct marker *marker = container_of(tracer, struct marker, tracer);
    bnd_object *object = load_relaxed(slot);
    if (unlikely(heap.verify) && object) {
        object_check_exists(object, "a reference, scope or root callback");
    }
    if (marker->condemned_only && object && !object_is_unreached(object) &&
        !(chunk_of(object)->killed && object_has(object, BND_GARBAGE))) {
        marker->work++;
    } else {
        slots_follow(marker, slot, 1);
    }
}

void marker_init(struct marker *marker) {
    marker->tracer.bnd_visit = marker_visit;
    stack_enter(marker, &marker->floor);
}

struct marker *marker_of(bnd_tracer *tracer) {
    return tracer->bnd_visit == marker_visit ? container_of(tracer, struct marker, tracer) : NULL;
}

void marker_keep(struct marker *marker, bnd_object *object) {
    if (object) {
        struct hot hot = hot_load(marker);
        hot_mark(&hot, chunk_of(object), object, marker->shared);
        hot_store(hot);
    }
}

void marker_apply(struct marker *marker, uintptr_t entry) {
    enum log_tag tag = entry & LOG_TAG_MASK;
    bnd_object *object = (bnd_object *)(entry - tag);
    struct chunk *chunk = chunk_of(object);
    struct hot hot = hot_load(marker);
    if ((tag != LOG_MARK_CONDEMNED || object_is_unreached(object)) &&
        !hot_mark(&hot, chunk, object, false) && tag == LOG_SCAN && chunk->traced) {
        hot_push(&hot, object);
    }
    hot_store(hot);
}

void marker_start_task(struct marker *marker, struct task task) {
    size_t length = task.length(&task);
    struct task *queued = length > task.slice_length ? bnd_malloc(sizeof task) : NULL;
    if (!queued) {
        task.scan(marker, &task, 0, length);
        return;
    }
    pthread_mutex_lock(&tasks.lock);
    task.next = tasks.first;
    *queued = task;
    store_relaxed(&tasks.first, queued);
    pthread_mutex_unlock(&tasks.lock);
}

bool tasks_are_pending(void) {
    return load_relaxed(&tasks.first);
}

static bool task_run_slice(struct marker *marker) {
    pthread_mutex_lock(&tasks.lock);
    struct task *queued = tasks.first;
    if (!queued) {
        pthread_mutex_unlock(&tasks.lock);
        return false;
    }
    struct task task = *queued;
    size_t length = task.length(&task);
    queued->position += task.slice_length;
    if (queued->position >= length) {
        store_relaxed(&tasks.first, queued->next);
        bnd_free(queued);
    }
    pthread_mutex_unlock(&tasks.lock);
    if (task.position < length) {
        task.scan(marker, &task, task.position,
                  size_min(task.position + task.slice_length, length));
    }
    return true;
}

static size_t sequence_length(const struct task *task) {
    return part_span(task->part, task->subject).count;
}

static void sequence_scan(struct marker *marker, const struct task *task, size_t from, size_t to) {
    const struct part *part = task->part;
    if (from == to) {
        return;
    }
    struct span span = span_slice(part, part_span(part, task->subject), from, to - from);
    if (part->field->kind == BND_KIND_REF) {
        slots_follow(marker, (bnd_object **)span.items, span.count);
    } else {
        span_visit(part, span, &marker->tracer);
    }
}

// Returns how many references the object has, or about that many.
static size_t parts_scan(struct marker *marker, bnd_object *object) {
    const struct layout *layout = &type_of(object)->layout;
    size_t work_before = marker->work;
    size_t deferred = 0;
    for (const struct part *part = layout->parts; part < layout->parts + layout->count; part++) {
        if (part->kind == PART_REF) {
            slots_follow(marker, (bnd_object **)((char *)object + part->offset), 1);
        } else if (part->element && part->element->has_references) {
            struct task task = {
                sequence_length, sequence_scan, SLICE_LENGTH, object, part, 0, NULL};
            size_t length = sequence_length(&task);
            if (length <= SLICE_LENGTH) {
                sequence_scan(marker, &task, 0, length);
            } else {
                deferred += length;
                marker_start_task(marker, task);
            }
        }
    }
    object_run_trace_hooks(object, &marker->tracer);
    return marker->work - work_before + deferred;
}

void marker_scan(struct marker *marker, bnd_object *object) {
    bool wide = type_of(object)->traced && parts_scan(marker, object) > WIDE_REFERENCES;
    enum watch watch = wide ? WATCH_WIDE : WATCH_SCANNED;
    if (object_watch(object) != watch) {
        object_watch_set(object, watch);
    }
    marker_keep(marker, object_class_anchor(object));
    if (object_has(object, FLAG_HAS_OUTER)) {
        marker_keep(marker, place_outer(object));
    }
    if (object_has(object, FLAG_TABLE_KEY)) {
        table_key_scan(marker, object);
    }
}

// A cluster speaks for its members, except for one that the barrier has logged.
static NEVER_INLINE void object_scan_unusual(struct marker *marker, bnd_object *object) {
    if (object_has(object, BND_CLUSTERED)) {
        cluster_reach(marker, object);
        if (object_watch(object) != WATCH_NONE) {
            return;
        }
    }
    marker_scan(marker, object);
}

static ALWAYS_INLINE void object_prefetch(const bnd_object *object) {
    enum { USUAL_REFERENCES_END = 31 }; // which may lie in the next line
    __builtin_prefetch(object);
    __builtin_prefetch((const char *)object + USUAL_REFERENCES_END);
}

static ALWAYS_INLINE void stack_drain(struct marker *marker, size_t quantum, bool shared) {
    struct hot hot = hot_load(marker);
    struct type *const *types = heap.types;
    size_t head = marker->head;
    size_t tail = marker->tail;
    for (ptrdiff_t left = (ptrdiff_t)quantum; left > 0; left--) {
        while (tail - head < QUEUE_LENGTH && hot.top != hot.bottom) {
            bnd_object *waiting = (bnd_object *)*--hot.top;
            object_prefetch(waiting);
            marker->queue[tail++ % QUEUE_LENGTH] = waiting;
        }
        if (head == tail) {
            break;
        }
        bnd_object *object = marker->queue[head++ % QUEUE_LENGTH];
        const struct type *type = types[object->bnd_header.class_id];
        if (unlikely(object_has(object, UNUSUAL_FLAGS) || type->irregular)) {
            size_t work_before = marker->work;
            hot_store(hot);
            object_scan_unusual(marker, object);
            hot = hot_load(marker);
            left -= (ptrdiff_t)(marker->work - work_before);
            continue;
        }
        if (object_watch(object) == WATCH_NONE) {
            object_watch_set(object, WATCH_SCANNED);
        }
        for (uint64_t words = type->reference_words; words; words &= words - 1) {
            hot_follow(&hot, (bnd_object **)object + bits_lowest(words), shared);
        }
    }
    marker->head = head;
    marker->tail = tail;
    hot_store(hot);
}

bool marker_work(struct marker *marker, size_t quantum) {
    bool has_stack = marker->top != marker->packet->entries || stack_descend(marker);
    if (!has_stack && !(tasks_are_pending() && task_run_slice(marker)) &&
        marker->head == marker->tail && !marker_steal(marker, marker)) {
        return false;
    }
    if (marker->shared) {
        stack_drain(marker, quantum, true);
    } else {
        stack_drain(marker, quantum, false);
    }
    return true;
}

bool marker_has_work(const struct marker *marker) {
    return marker->top != marker->floor.entries || marker->head != marker->tail ||
           marker->offer_state == OFFER_OPEN;
}

bool marker_has_surplus(const struct marker *marker) {
    return marker->top - marker->packet->entries > 1 || marker->packet->next;
}

// The oldest entries go, because in a tree they lead to the most work.
void marker_offer(struct marker *marker) {
    if (load_acquire(&marker->offer_state) != OFFER_EMPTY || !marker_has_surplus(marker)) {
        return;
    }
    struct packet *newest = marker->packet;
    newest->count = (size_t)(marker->top - newest->entries);
    struct packet *source = newest->next && newest->next->count ? newest->next : newest;
    size_t count = source->next && source != newest ? source->count : (source->count + 1) / 2;
    marker->offer.count = count;
    source->count -= count;
    memcpy(marker->offer.entries, source->entries, count * sizeof(uintptr_t));
    memmove(source->entries, source->entries + count, source->count * sizeof(uintptr_t));
    if (source != newest && source->next) {
        newest->next = source->next;
        bnd_free(source);
    }
    stack_enter(marker, newest);
    store_release(&marker->offer_state, count ? OFFER_OPEN : OFFER_EMPTY);
}

bool marker_steal(struct marker *thief, struct marker *victim) {
    enum offer_state expected = OFFER_OPEN;
    if (load_relaxed(&victim->offer_state) != expected ||
        !__atomic_compare_exchange_n(&victim->offer_state, &expected, OFFER_CLAIMED, false,
                                     __ATOMIC_ACQUIRE, __ATOMIC_RELAXED)) {
        return false;
    }
    thief->floor.count = victim->offer.count;
    memcpy(thief->floor.entries, victim->offer.entries, victim->offer.count * sizeof(uintptr_t));
    stack_enter(thief, &thief->floor);
    store_release(&victim->offer_state, OFFER_EMPTY);
    return true;
}
