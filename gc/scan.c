// Scattered objects go through a queue, which hides the cache misses. Objects that lie in the order
// of a depth-first walk, as lists and trees often do, are followed as a trail instead, which reads
// memory in a straight line. Then the count of instructions is all that matters, so both loops are
// compiled once for each of the commonest shapes of object.
#include "gc/scan.h"

#include "gc/deferral.h"
#include "gc/stack.h"

enum {
    ANY_SHAPE = 0,          // other shapes are counts of consecutive references
    LARGEST_SHAPE = 4,      // that has loops of its own
    WARM_BATCH = 16,        // scattered objects whose references' marks are fetched together
    TRAIL_REACH = 3072,     // bytes that a trail may jump, and is fetched ahead, either way
    LONG_TRAIL = 24,        // objects; enough to make up for its first cache miss
    MOST_SHORT_TRAILS = 16, // in a row
    TRAIL_PAUSE = 64,       // batches from the queue between two tries after that
};

// The part of a marker that the loops keep in registers.
//
// Where neighbours are marked one after another, their word of marks becomes the window. Marking
// within it needs no lookup, and one store or atomic operation serves all 64. Two markers may then
// both scan an object, which does no harm.
struct hot {
    struct marker *marker;
    uintptr_t *top;
    uintptr_t window;   // the address of its first slot
    size_t window_size; // in bytes; 0 if there is none
    size_t reciprocal;  // of its chunk
    uint64_t marks;
    // The next object is usually like the last, and then its class need not be looked up.
    uint64_t header; // the last one's, or 0
    uint64_t words;  // its type->reference_words
    size_t first;    // the lowest of those
};

static ALWAYS_INLINE struct hot hot_load(struct marker *marker) {
    return (struct hot){.marker = marker, .top = marker->top};
}

static NEVER_INLINE void window_close(struct marker *marker, uint64_t marks) {
    marker_mark_word(marker, marker->window, marks);
}

static ALWAYS_INLINE void hot_store(const struct hot *hot) {
    if (hot->window_size) {
        window_close(hot->marker, hot->marks);
    }
    hot->marker->top = hot->top;
}

static ALWAYS_INLINE void window_move(struct hot *hot, struct spot spot) {
    hot_store(hot);
    hot->marker->window = spot;
    hot->window = (uintptr_t)chunk_object(spot.chunk, spot.word, 0);
    hot->window_size = spot_word_bytes(spot);
    hot->reciprocal = spot.chunk->reciprocal;
    hot->marks = load_relaxed(spot_word(spot, BITMAP_MARKED));
}

static ALWAYS_INLINE bool window_holds(const struct hot *hot, const bnd_object *object) {
    return (uintptr_t)object - hot->window < hot->window_size;
}

// These two return whether the object must be scanned.

static ALWAYS_INLINE bool window_mark(struct hot *hot, const bnd_object *object) {
    size_t slot = ((uintptr_t)object - hot->window) * hot->reciprocal >> RECIPROCAL_SHIFT;
    if (hot->marks >> slot & 1) {
        return false;
    }
    hot->marks |= UINT64_C(1) << slot;
    return true;
}

static ALWAYS_INLINE bool outside_mark(struct hot *hot, bnd_object **slot,
                                       const bnd_object *object) {
    struct marker *marker = hot->marker;
    struct spot spot = spot_of(object);
    if (object_is_killed(object, spot.chunk)) {
        store_relaxed(slot, NULL);
        return false;
    }
    bool wanted = spot_mark(marker, spot) & spot.chunk->traced;
    const uint64_t *word = spot_word(spot, BITMAP_MARKED);
    if (unlikely(word == marker->last_word) && wanted && !spot.chunk->killed) {
        window_move(hot, spot);
    }
    marker->last_word = word;
    marker->outside_marks++;
    return wanted;
}

static ALWAYS_INLINE bool is_near(const void *a, const void *b) {
    return (uintptr_t)a - (uintptr_t)b + TRAIL_REACH < 2 * (uintptr_t)TRAIL_REACH;
}

// The stack must have room. On a trail, the first new object near the slot goes to `*next` instead.
static ALWAYS_INLINE void slot_follow(struct hot *hot, bnd_object **slot, bnd_object **next) {
    bnd_object *target = load_relaxed(slot);
    if (!target) {
        return;
    }
    bool near = window_holds(hot, target);
    if (likely(near)) {
        if (!window_mark(hot, target)) {
            return;
        }
    } else if (!next) {
        *hot->top = (uintptr_t)target;
        hot->top += outside_mark(hot, slot, target);
        return;
    } else if (!outside_mark(hot, slot, target)) {
        return;
    }
    if (next && !*next && (near || is_near(target, slot))) {
        *next = target;
    } else {
        *hot->top++ = (uintptr_t)target;
    }
}

void scan_warm(bnd_object *const *objects, size_t count) {
    for (size_t index = 0; index < count; index++) {
        const bnd_object *object = load_relaxed(&objects[index]);
        if (object) {
            __builtin_prefetch(&chunk_of(object)->reciprocal);
        }
    }
    for (size_t index = 0; index < count; index++) {
        const bnd_object *object = load_relaxed(&objects[index]);
        if (object) {
            __builtin_prefetch(spot_word(spot_of(object), BITMAP_MARKED));
        }
    }
}

// Whether the last batch led all over the heap, or mostly through windows.
static bool marker_was_scattered(struct marker *marker, size_t batch_length) {
    bool scattered = marker->outside_marks > marker->batch_length / 2;
    marker->outside_marks = 0;
    marker->batch_length = batch_length;
    return scattered;
}

void scan_slots(struct marker *marker, bnd_object **slots, size_t count) {
    if (deferral_take_slots(marker, slots, count)) {
        return;
    }
    marker->work += count;
    if (count >= WARM_BATCH && marker_was_scattered(marker, count)) {
        scan_warm(slots, count);
    }
    for (bnd_object **end = slots + count; slots < end;) {
        if (stack_height(marker) == PACKET_ENTRIES && !stack_ascend(marker)) {
            marker_follow(marker, slots++);
            continue;
        }
        struct hot hot = hot_load(marker);
        size_t room = PACKET_ENTRIES - stack_height(marker);
        for (bnd_object **stop = slots + size_min((size_t)(end - slots), room); slots < stop;
             slots++) {
            const uintptr_t *top = hot.top;
            slot_follow(&hot, slots, NULL);
            if (hot.top != top) {
                __builtin_prefetch((void *)*top); // the stack will yield them backwards
            }
        }
        hot_store(&hot);
    }
}

static ALWAYS_INLINE bool words_have_shape(uint64_t words, size_t shape) {
    return shape == ANY_SHAPE || (words && words >> bits_lowest(words) == bit_at(shape) - 1);
}

static size_t object_shape(const bnd_object *object) {
    size_t shape = LARGEST_SHAPE;
    while (!words_have_shape(type_of(object)->reference_words, shape)) {
        shape--;
    }
    return shape;
}

// Returns false, having done nothing, unless the object is plain and has this shape.
static ALWAYS_INLINE bool object_scan(struct hot *hot, bnd_object *object, size_t shape,
                                      bnd_object **next) {
    uint64_t header = load_relaxed((uint64_t *)object);
    if (unlikely(header != hot->header)) {
        hot->words = type_of(object)->reference_words;
        if (!object_is_plain(object) || !words_have_shape(hot->words, shape)) {
            return false;
        }
        hot->first = shape == ANY_SHAPE ? 0 : bits_lowest(hot->words);
        hot->header = plain_watch(object, header);
    }
    bnd_object **slots = (bnd_object **)object + hot->first;
#pragma GCC unroll 4
    for (size_t index = 0; index != shape; index++) {
        slot_follow(hot, slots + index, next);
    }
    for (uint64_t words = shape == ANY_SHAPE ? hot->words : 0; words; words &= words - 1) {
        slot_follow(hot, (bnd_object **)object + bits_lowest(words), next);
    }
    return true;
}

// Above this, the packet may lack room for one object's references.
static ALWAYS_INLINE const uintptr_t *stack_brim(const struct marker *marker) {
    return marker->packet->entries + PACKET_ENTRIES - WORD_BITS;
}

// Each of the two loops scans up to `limit` objects, and returns how many. It stops early at an
// object that is not plain or has another shape, and when the packet is full.

static ALWAYS_INLINE size_t queue_loop(struct marker *marker, size_t limit, size_t shape) {
    struct hot hot = hot_load(marker);
    const uintptr_t *brim = stack_brim(marker);
    bnd_object **first = marker->queue + marker->head;
    bnd_object **at = first;
    for (; at < first + limit && hot.top < brim && object_scan(&hot, *at, shape, NULL); at++) {
        object_prefetch(at[PREFETCH_DISTANCE]); // past the tail, that is a stale one
    }
    hot_store(&hot);
    marker->head += (size_t)(at - first);
    return (size_t)(at - first);
}

static ALWAYS_INLINE size_t trail_loop(struct marker *marker, size_t limit, size_t shape) {
    struct hot hot = hot_load(marker);
    const uintptr_t *brim = stack_brim(marker);
    bnd_object *object = (bnd_object *)*--hot.top;
    size_t left = limit;
    for (bnd_object *next = NULL; left && hot.top < brim && object_scan(&hot, object, shape, &next);
         next = NULL) {
        left--;
        __builtin_prefetch((char *)object + TRAIL_REACH);
        __builtin_prefetch((char *)object - TRAIL_REACH);
        if (!next) {
            // Below an empty packet's entries stands its count, which is near no object.
            if (!is_near((void *)hot.top[-1], object)) {
                hot_store(&hot);
                return limit - left;
            }
            next = (bnd_object *)*--hot.top;
        }
        object = next;
    }
    *hot.top++ = (uintptr_t)object;
    hot_store(&hot);
    return limit - left;
}

typedef size_t loop(struct marker *marker, size_t limit);

#define LOOPS_FOR(shape)                                                    \
    static size_t queue_loop_##shape(struct marker *marker, size_t limit) { \
        return queue_loop(marker, limit, shape);                            \
    }                                                                       \
    static size_t trail_loop_##shape(struct marker *marker, size_t limit) { \
        return trail_loop(marker, limit, shape);                            \
    }
BND_PRIVATE_EACH(LOOPS_FOR, 0, 1, 2, 3, 4)

static loop *const queue_loops[LARGEST_SHAPE + 1] = {queue_loop_0, queue_loop_1, queue_loop_2,
                                                     queue_loop_3, queue_loop_4};
static loop *const trail_loops[LARGEST_SHAPE + 1] = {trail_loop_0, trail_loop_1, trail_loop_2,
                                                     trail_loop_3, trail_loop_4};

// Takes the newest entries in the order in which they were pushed. Where objects were made in the
// order of their holders, a batch then lies side by side, and so do its marks.
static void queue_refill(struct marker *marker) {
    if (!stack_height(marker)) {
        stack_descend(marker);
    }
    size_t count = size_min(stack_height(marker), BATCH_LENGTH);
    size_t waiting = marker->tail - marker->head;
    memmove(marker->queue, marker->queue + marker->head, waiting * sizeof(void *));
    marker->top -= count;
    if (deferral_take_objects((bnd_object **)marker->top, count)) {
        count = 0;
    }
    memcpy(marker->queue + waiting, marker->top, count * sizeof(void *));
    marker->head = 0;
    marker->tail = waiting + count;
    for (size_t index = waiting; index < size_min(PREFETCH_DISTANCE, marker->tail); index++) {
        object_prefetch(marker->queue[index]);
    }
}

static void queue_warm(const struct marker *marker, size_t end) {
    enum { MOST_TARGETS = WARM_BATCH * LARGEST_SHAPE };
    bnd_object *targets[MOST_TARGETS];
    size_t count = 0;
    for (size_t at = marker->head; at < end; at++) {
        bnd_object **object = (bnd_object **)marker->queue[at];
        uint64_t words = type_of(marker->queue[at])->reference_words;
        for (; words && count < MOST_TARGETS; words &= words - 1) {
            targets[count++] = load_relaxed(&object[bits_lowest(words)]);
        }
    }
    scan_warm(targets, count);
}

// The first PREFETCH_DISTANCE objects of the queue have always been prefetched. Returns how much
// work it did.
static size_t queue_work(struct marker *marker, size_t limit) {
    if (marker->tail - marker->head <= PREFETCH_DISTANCE) {
        queue_refill(marker);
    }
    size_t first = marker->head;
    size_t waiting = marker->tail - first;
    size_t end = first + size_min(limit, waiting > PREFETCH_DISTANCE ? waiting - PREFETCH_DISTANCE
                                                                     : waiting);
    if (end - first > 1 && marker_was_scattered(marker, end - first)) {
        marker->batch_length = size_min(end - first, WARM_BATCH);
        end = first + marker->batch_length;
        queue_warm(marker, end);
    }
    size_t work_before = marker->work;
    while (marker->head < end && marker->work - work_before < limit) {
        bnd_object *object = marker->queue[marker->head];
        if (object_is_plain(object) && (marker->top < stack_brim(marker) || stack_ascend(marker))) {
            size_t shape = marker->head == first ? object_shape(object) : ANY_SHAPE;
            queue_loops[shape](marker, end - marker->head);
        } else {
            object_prefetch(marker->queue[marker->head++ + PREFETCH_DISTANCE]);
            marker_scan_queued(marker, object);
        }
    }
    return marker->head - first + marker->work - work_before;
}

// A trail starts with a cache miss, so trails are tried less often while they prove short.
static size_t trail_work(struct marker *marker, size_t limit) {
    if (marker->trail_pause || !stack_height(marker)) {
        marker->trail_pause -= marker->trail_pause > 0;
        return 0;
    }
    size_t shape = object_shape((bnd_object *)marker->top[-1]);
    size_t scanned = trail_loops[shape](marker, limit);
    if (shape != ANY_SHAPE && scanned < limit && stack_height(marker)) {
        scanned += trail_loops[ANY_SHAPE](marker, limit - scanned);
    }
    if (scanned >= size_min(limit, LONG_TRAIL)) {
        marker->short_trails = 0;
    } else if (!scanned || ++marker->short_trails >= MOST_SHORT_TRAILS) {
        marker->short_trails = (uint16_t)size_min(marker->short_trails, MOST_SHORT_TRAILS);
        marker->trail_pause = TRAIL_PAUSE;
    }
    return scanned;
}

void scan_stack(struct marker *marker, size_t quantum) {
    for (size_t done = 0, work = 1; work && done < quantum; done += work) {
        work = trail_work(marker, quantum - done);
        work = work ? work : queue_work(marker, quantum - done);
    }
}
