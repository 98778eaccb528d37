#include "gc/deferral.h"

#include "gc/scan.h"
#include "gc/stack.h"
#include "objects/object.h"

enum {
    LEAST_HEAP = 32 * MIB, // a smaller one mostly stays in the cache
    LEAST_BATCH = 64,
    // A visit to a chunk pays if it finds this many objects. Where visits do not, as along a few
    // scattered lists, the cycle goes back to stacks after a few rounds' worth of them.
    OBJECTS_PER_VISIT = 16,
    FREE_ROUNDS = 8,
    MOST_TARGETS = 256,
    TRAIL_BYTES = 3072,      // fetched ahead where objects lead to their neighbours
    NEIGHBOURLY = 512,       // bytes from one target to the next
    PREFETCHED_OBJECTS = 32, // at the start of a visit
};

static struct {
    ptrdiff_t most_credit; // 0 if this cycle defers nothing
    ptrdiff_t credit;      // objects that visits have found beyond their cost
    ptrdiff_t chunk_count; // in SET_DEFERRED
    size_t position;       // in the object array, of the round
} deferral;

// References that lead out of the chunk. Each step of marking them is done for all at once, so that
// their cache misses overlap.
struct targets {
    size_t count;
    bnd_object **slots[MOST_TARGETS + WORD_BITS];
    // Those that lead to neighbours, as in a tree made level by level, are gathered by the word.
    struct spot spot;
    uintptr_t first; // the word's first slot
    size_t size;     // of all its slots; 0 if there is no such word
    uint64_t bits;
    uintptr_t last; // just past the last target that was not
};

void deferral_cycle_begin(bool full) {
    size_t credit =
        full && heap_bytes() >= LEAST_HEAP ? chunks_count() * FREE_ROUNDS * OBJECTS_PER_VISIT : 0;
    deferral.credit = deferral.most_credit = (ptrdiff_t)credit;
    deferral.position = 0;
}

bool deferral_is_pending(void) {
    return load_relaxed(&deferral.chunk_count) > 0;
}

static bool deferral_pays(void) {
    return load_relaxed(&deferral.credit) > 0;
}

// A visit clears the flag and then reads the marks; this comes after setting one.
static ALWAYS_INLINE bool chunk_is_flagged(const struct chunk *chunk) {
    return __atomic_load_n(&chunk->deferred, __ATOMIC_SEQ_CST);
}

static NEVER_INLINE void chunk_flag(struct chunk *chunk) {
    __atomic_store_n(&chunk->deferred, true, __ATOMIC_SEQ_CST);
    add_fetch(&deferral.chunk_count, chunk_join(chunk, SET_DEFERRED));
}

bool objects_are_scattered(bnd_object *const *objects, size_t count) {
    enum { PROBES = 8, REACH = 3 }; // a few orderly streams may be interleaved
    if (count < LEAST_BATCH) {
        return false;
    }
    size_t strays = 0;
    for (size_t probe = 0; probe < PROBES; probe++) {
        bnd_object *const *at = objects + probe * (count / PROBES | 1) % (count - REACH);
        uintptr_t address = (uintptr_t)load_relaxed(at);
        bool stray = address;
        for (size_t ahead = 1; ahead <= REACH; ahead++) {
            stray &= (address ^ (uintptr_t)load_relaxed(at + ahead)) >= CHUNK_SIZE;
        }
        strays += stray;
    }
    return strays >= PROBES / 4;
}

bool deferral_take_objects(bnd_object *const *objects, size_t count) {
    if (!deferral_pays() || !objects_are_scattered(objects, count)) {
        return false;
    }
    for (size_t index = 0; index < count; index++) {
        struct spot spot = spot_of(objects[index]);
        uint64_t *scanned = load_acquire(&spot.chunk->scanned);
        if (scanned) {
            fetch_and(&scanned[spot.word], ~bit_at(spot.bit));
        }
        chunk_flag(spot.chunk);
    }
    return true;
}

static void slots_mark(struct marker *marker, bnd_object **const *slots, size_t count,
                       bool defers) {
    struct chunk *chunks[MOST_TARGETS + WORD_BITS];
    bnd_object *objects[MOST_TARGETS + WORD_BITS];
    uint64_t *words[MOST_TARGETS + WORD_BITS];
    uint8_t bits[MOST_TARGETS + WORD_BITS];
    bnd_private_owner_table owners = heap.owners;
    size_t found = 0;
    for (size_t index = 0; index < count; index++) {
        bnd_object *object = load_relaxed(slots[index]);
        if (object) {
            objects[found] = object;
            chunks[found] = bnd_private_unit_owner(owners, object);
            __builtin_prefetch(&chunks[found++]->reciprocal);
        }
    }
    bool any_killed = false;
    for (size_t index = 0; index < found; index++) {
        struct chunk *chunk = chunks[index];
        size_t slot = chunk_slot_of(chunk, objects[index]);
        any_killed |= chunk->killed;
        words[index] = &chunk->marks[slot / WORD_BITS];
        bits[index] = slot % WORD_BITS;
        __builtin_prefetch(words[index]);
    }
    for (size_t index = 0; (any_killed || !defers) && index < count; index++) {
        marker_follow(marker, slots[index]);
    }
    if (any_killed || !defers) {
        return;
    }
    bool shared = marker->shared;
    size_t marked = 0;
    size_t bytes = 0;
    size_t backlog = 0;
    for (size_t index = 0; index < found; index++) {
        struct chunk *chunk = chunks[index];
        uint64_t marks = load_relaxed(words[index]);
        uint64_t bit = UINT64_C(1) << bits[index];
        size_t is_new = !(marks & bit);
        if (!shared) {
            store_relaxed(words[index], marks | bit);
        } else if (is_new && fetch_or(words[index], bit) & bit) {
            continue;
        }
        marked += is_new;
        size_t is_deferred = is_new & chunk->traced;
        bytes += chunk->slot_size & -is_new;
        backlog += chunk->slot_size & -is_deferred;
        if (unlikely(is_deferred & !chunk_is_flagged(chunk))) {
            chunk_flag(chunk);
        }
    }
    marker->objects += marked;
    marker->bytes += bytes;
    marker->backlog += (ptrdiff_t)backlog;
    marker->work += count;
}

bool deferral_take_slots(struct marker *marker, bnd_object **slots, size_t count) {
    // A long array fills the chunks up before any is visited.
    bool pays = count >= SLICE_LENGTH ? deferral.most_credit : deferral_pays();
    if (!pays || !objects_are_scattered(slots, count)) {
        return false;
    }
    for (size_t length; (length = size_min(count, MOST_TARGETS)); count -= length) {
        bnd_object **addresses[MOST_TARGETS];
        for (size_t index = 0; index < length; index++) {
            addresses[index] = slots++;
        }
        slots_mark(marker, addresses, length, true);
    }
    return true;
}

void deferral_pass_over(struct marker *marker, struct spot spot, uint64_t bits) {
    uint64_t *scanned = deferral.most_credit ? chunk_scanned_make(spot.chunk) : NULL;
    if (scanned) {
        marks_add(marker, &scanned[spot.word], bits);
    }
}

static uint64_t word_deferred(const struct chunk *chunk, size_t word) {
    return __atomic_load_n(&chunk->marks[word], __ATOMIC_SEQ_CST) &
           ~__atomic_load_n(&chunk->scanned[word], __ATOMIC_SEQ_CST);
}

static size_t word_prefetch(const struct chunk *chunk, size_t word) {
    size_t count = 0;
    for (uint64_t bits = word_deferred(chunk, word); bits; bits &= bits - 1, count++) {
        object_prefetch(chunk_object(chunk, word, bits_lowest(bits)));
    }
    return count;
}

// Takes the round's next chunk. Returns false if none is left.
static bool visit_begin(struct marker *marker) {
    while (deferral_is_pending()) {
        size_t index = load_relaxed(&deferral.position);
        struct chunk *chunk = chunk_next(SET_DEFERRED, &index);
        store_relaxed(&deferral.position, chunk ? index + 1 : 0);
        if (!chunk || !chunk_leave(chunk, SET_DEFERRED)) {
            continue;
        }
        sub_fetch(&deferral.chunk_count, 1);
        __atomic_store_n(&chunk->deferred, false, __ATOMIC_SEQ_CST);
        if (!chunk_scanned_make(chunk)) {
            chunk_join(chunk, SET_OVERFLOWED);
            continue;
        }
        marker->visit = (struct visit){.chunk = chunk};
        return true;
    }
    return false;
}

// Markers may lose each other's counts.
static void visit_end(struct marker *marker) {
    ptrdiff_t credit =
        load_relaxed(&deferral.credit) + (ptrdiff_t)marker->visit.found - OBJECTS_PER_VISIT;
    store_relaxed(&deferral.credit, credit < deferral.most_credit ? credit : deferral.most_credit);
    marker->visit.chunk = NULL;
}

// Marks an object of the chunk that is being visited, and has the visit come back for it.
static ALWAYS_INLINE void neighbour_mark(struct marker *marker, struct chunk *chunk,
                                         const bnd_object *object) {
    size_t slot = chunk_slot_of(chunk, object);
    struct spot spot = {chunk, slot / WORD_BITS, slot % WORD_BITS};
    if (spot_mark(marker, spot) && spot.word < marker->visit.word) {
        marker->visit.word = spot.word;
    }
}

static void gathered_mark(struct marker *marker, struct targets *targets) {
    if (marker_mark_word(marker, targets->spot, targets->bits) && targets->spot.chunk->traced &&
        !chunk_is_flagged(targets->spot.chunk)) {
        chunk_flag(targets->spot.chunk);
    }
    targets->size = targets->bits = 0;
}

static NEVER_INLINE void gathering_move(struct marker *marker, struct targets *targets,
                                        const bnd_object *object) {
    gathered_mark(marker, targets);
    struct spot spot = targets->spot = spot_of(object);
    targets->first = (uintptr_t)chunk_object(spot.chunk, spot.word, 0);
    targets->size = spot.chunk->killed || !deferral_pays() ? 0 : spot_word_bytes(spot);
}

// Follows a reference that leaves the word which is being scanned.
static ALWAYS_INLINE void slot_defer(struct marker *marker, struct chunk *chunk,
                                     struct targets *targets, size_t *count, bnd_object **slot,
                                     const bnd_object *target) {
    if (((uintptr_t)target ^ (uintptr_t)chunk->base) < CHUNK_SIZE && !chunk->killed) {
        neighbour_mark(marker, chunk, target);
    } else if ((uintptr_t)target - targets->first < targets->size) {
        targets->bits |= bit_at(chunk_slot_of(targets->spot.chunk, target));
    } else {
        targets->slots[(*count)++] = slot;
        if (unlikely((uintptr_t)target - targets->last < NEIGHBOURLY)) {
            gathering_move(marker, targets, target);
        }
        targets->last = (uintptr_t)target + 1;
    }
}

// Scans some objects of one word, and those in it that they lead to, until `targets` fills up.
// Returns the ones that it has scanned.
static uint64_t word_scan(struct marker *marker, struct targets *targets, size_t word,
                          uint64_t bits, size_t work_limit) {
    struct spot spot = {marker->visit.chunk, word, 0};
    char *base = (char *)chunk_object(spot.chunk, word, 0);
    size_t slot_size = spot.chunk->slot_size;
    size_t reciprocal = spot.chunk->reciprocal;
    size_t reach = spot.chunk->killed ? 0 : spot_word_bytes(spot);
    size_t count = targets->count;
    uint64_t marked = load_relaxed(spot_word(spot, BITMAP_MARKED));
    uint64_t taken = bits;
    uint64_t last_header = 0;
    uint64_t reference_words = 0;
    while (bits && count < MOST_TARGETS) {
        bnd_object *object = (bnd_object *)(base + bits_lowest(bits) * slot_size);
        uint64_t header = load_relaxed((uint64_t *)object);
        if (unlikely(header != last_header)) {
            bool plain = object_is_plain(object);
            if (!plain && marker->work >= work_limit) {
                break;
            }
            reference_words = plain ? type_of(object)->reference_words : 0;
            last_header = plain ? plain_watch(object, header) : 0;
            if (!plain) {
                // A weak table and its key each look for the mark of the other.
                marker_mark_word(marker, spot, taken);
                marker_scan_queued(marker, object);
            }
        }
        bits &= bits - 1;
        for (uint64_t words = reference_words; words; words &= words - 1) {
            bnd_object **slot = (bnd_object **)object + bits_lowest(words);
            bnd_object *target = load_relaxed(slot);
            size_t distance = (uintptr_t)target - (uintptr_t)base;
            if (distance < reach) {
                uint64_t fresh = bit_at(distance * reciprocal >> RECIPROCAL_SHIFT) & ~marked;
                marked |= fresh;
                taken |= fresh;
                bits |= fresh;
                __builtin_prefetch((char *)target + TRAIL_BYTES);
            } else if (target) {
                slot_defer(marker, spot.chunk, targets, &count, slot, target);
            }
        }
    }
    targets->count = count;
    marker_mark_word(marker, spot, taken);
    return taken & ~bits;
}

// Goes on with one word of the chunk.
static void visit_advance(struct marker *marker, struct targets *targets, size_t work_limit) {
    struct visit *visit = &marker->visit;
    struct chunk *chunk = visit->chunk;
    size_t word = visit->word;
    while (visit->fetched < visit->found + WORD_BITS + PREFETCHED_OBJECTS &&
           visit->fetched_words < chunk->word_count) {
        visit->fetched += word_prefetch(chunk, visit->fetched_words++);
    }
    uint64_t bits = word_deferred(chunk, word);
    if (!bits) {
        if (++visit->word == chunk->word_count) {
            marker->work += OBJECTS_PER_VISIT;
            visit_end(marker);
        }
        return;
    }
    uint64_t scanned = word_scan(marker, targets, word, bits, work_limit);
    marks_add(marker, &chunk->scanned[word], scanned);
    size_t count = bits_count(scanned);
    visit->found += count;
    marker->backlog -= (ptrdiff_t)(count * chunk->slot_size);
    marker->work += count;
}

bool deferral_work(struct marker *marker, size_t quantum) {
    if (!marker->visit.chunk && !visit_begin(marker)) {
        return false;
    }
    struct targets targets;
    targets.count = targets.last = targets.first = targets.size = targets.bits = 0;
    targets.spot = (struct spot){marker->visit.chunk, 0, 0};
    size_t work_limit = marker->work + quantum;
    size_t bytes_before = marker->bytes;
    do {
        visit_advance(marker, &targets, work_limit);
    } while (marker->work < work_limit && targets.count < MOST_TARGETS &&
             (marker->visit.chunk || visit_begin(marker)));
    gathered_mark(marker, &targets);
    marker->backlog += (ptrdiff_t)(marker->bytes - bytes_before);
    slots_mark(marker, targets.slots, targets.count, deferral_pays());
    return true;
}
