#include "gc/marker.h"

#include "gc/cluster.h"
#include "gc/deferral.h"
#include "gc/scan.h"
#include "gc/stack.h"
#include "gc/table.h"
#include "gc/task.h"
#include "objects/object.h"
#include "objects/place.h"

enum {
    // An object with more references than this costs more to scan again than its stores do to log.
    WIDE_REFERENCES = 16 * KIB,
};

// Whether the object is unmarked and was made during this cycle. Asks the cheap questions first.
static bool spot_is_newborn(struct spot spot) {
    return spot.chunk->used_in == (uint8_t)heap.cycle && !spot_test(spot, BITMAP_MARKED) &&
           !spot_test(spot, BITMAP_CONDEMNED);
}

void marker_follow(struct marker *marker, bnd_object **slot) {
    bnd_object *object = load_relaxed(slot);
    marker->work++;
    if (!object) {
        return;
    }
    struct spot spot = spot_of(object);
    if (object_is_killed(object, spot.chunk)) {
        store_relaxed(slot, NULL);
    } else if (!(marker->condemned_only && spot_is_newborn(spot)) && spot_mark(marker, spot) &&
               spot.chunk->traced) {
        stack_push(marker, object);
    }
}

static void marker_visit(bnd_tracer *tracer, bnd_object **slot) {
    if (unlikely(heap.verify) && load_relaxed(slot)) {
        object_check_exists(load_relaxed(slot), "a reference, scope or root callback");
    }
    marker_follow(container_of(tracer, struct marker, tracer), slot);
}

void marker_init(struct marker *marker) {
    marker->tracer.bnd_visit = marker_visit;
    stack_init(marker);
}

struct marker *marker_of(bnd_tracer *tracer) {
    return tracer->bnd_visit == marker_visit ? container_of(tracer, struct marker, tracer) : NULL;
}

void marker_keep(struct marker *marker, bnd_object *object) {
    if (object && spot_mark(marker, spot_of(object)) && chunk_of(object)->traced) {
        stack_push(marker, object);
    }
}

// Applies the entries from `at` on that name objects of one word, as new objects mostly are.
// Returns the first other one.
static const uintptr_t *log_apply_word(struct marker *marker, const uintptr_t *at,
                                       const uintptr_t *end) {
    struct spot spot = spot_of((void *)*at); // a tag stays within its object
    struct chunk *chunk = spot.chunk;
    uintptr_t base = (uintptr_t)chunk->base;
    uint64_t named = 0;
    uint64_t kept = 0; // even if made during the cycle
    uint64_t rescanned = 0;
    for (; at < end && (*at ^ base) < CHUNK_SIZE; at++) {
        size_t slot = chunk_slot_of(chunk, (void *)*at);
        if (slot / WORD_BITS != spot.word) {
            break;
        }
        enum log_tag tag = *at & LOG_TAG_MASK;
        named |= bit_at(slot);
        kept |= (uint64_t)(tag != LOG_MARK_CONDEMNED) << slot % WORD_BITS;
        rescanned |= (uint64_t)(tag == LOG_SCAN) << slot % WORD_BITS;
    }
    bool has_newborn = chunk->used_in == (uint8_t)heap.cycle;
    if (has_newborn && named & ~kept) {
        named &= kept | *spot_word(spot, BITMAP_CONDEMNED);
    }
    uint64_t fresh = marker_mark_word(marker, spot, named);
    uint64_t stacked = chunk->traced ? fresh | rescanned : 0;
    if (has_newborn && stacked & (stacked - 1)) {
        deferral_pass_over(marker, spot, stacked);
    }
    for (; stacked; stacked &= stacked - 1) {
        stack_push(marker, chunk_object(chunk, spot.word, bits_lowest(stacked)));
    }
    return at;
}

// Does what one packet of the barrier's log asks, if there is one.
static void packet_apply(struct marker *marker, const struct packet *log) {
    if (objects_are_scattered((bnd_object *const *)log->entries, log->count)) {
        scan_warm((bnd_object *const *)log->entries, log->count);
    }
    for (const uintptr_t *at = log->entries, *end = at + log->count; at < end;) {
        // Most entries for old objects ask for nothing, and then no store holds the next one up.
        bool idle = (*at & LOG_TAG_MASK) != LOG_SCAN && object_is_marked((bnd_object *)*at);
        at = idle ? at + 1 : log_apply_word(marker, at, end);
    }
}

// Each thread that stores leaves a packet at each step, however short. So this takes many
// short ones at once, or the log of a few threads would outrun the smallest steps.
static bool log_apply(struct marker *marker) {
    size_t entries = 0;
    for (struct packet *log;
         entries < PACKET_ENTRIES / 2 && log_is_pending() && (log = log_take());) {
        packet_apply(marker, log);
        entries += log->count + 1;
        bnd_free(log);
    }
    return entries;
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
        scan_slots(marker, (bnd_object **)span.items, span.count);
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
            marker_follow(marker, (bnd_object **)((char *)object + part->offset));
        } else if (part->element && part->element->has_references) {
            struct task task = {
                sequence_length, sequence_scan, SLICE_LENGTH, object, part, 0, NULL};
            size_t length = sequence_length(&task);
            if (length <= SLICE_LENGTH) {
                sequence_scan(marker, &task, 0, length);
            } else {
                deferred += length;
                task_start(marker, task);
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
void marker_scan_queued(struct marker *marker, bnd_object *object) {
    if (object_has(object, BND_CLUSTERED)) {
        cluster_reach(marker, object);
        if (object_watch(object) != WATCH_NONE) {
            return;
        }
    }
    marker_scan(marker, object);
}

bool marker_work(struct marker *marker, size_t quantum) {
    // The log comes first, while what it names is still in the cache.
    bool had_log = log_apply(marker);
    // It is no reason to skip the rest: a program may store between every two steps.
    bool has_stacked = stack_height(marker) || stack_descend(marker) ||
                       (tasks_are_pending() && task_run_slice(marker)) ||
                       marker->head != marker->tail || stack_steal(marker, marker);
    if (has_stacked) {
        scan_stack(marker, quantum);
    }
    // The longer deferred objects wait, the more of them each visit finds.
    bool is_drained = marker->top == marker->floor.entries && marker->head == marker->tail &&
                      !tasks_are_pending();
    return (is_drained && deferral_work(marker, quantum)) || has_stacked || had_log;
}

bool marker_has_work(const struct marker *marker) {
    return marker->top != marker->floor.entries || marker->head != marker->tail ||
           marker->offer_state == OFFER_OPEN || marker->visit.chunk;
}
