// The object array. A chunk is one of the allocator's pools cut into equal slots, or one big
// object. All that is known of its slots is kept beside it, so sweeping never touches them.
#pragma once

#include "objects/heap.h"
#include "objects/segments.h"

#include <binned/objects/object.h>

enum {
    CHUNK_SIZE = BND_PRIVATE_UNIT_SIZE,
    SMALLEST_SLOT = 16,
    LARGEST_EXACT_SLOT = 256, // up to here a slot is exactly as big as what it holds
    CHUNK_MOST_SLOTS = CHUNK_SIZE / SMALLEST_SLOT,
    RECIPROCAL_SHIFT = 32,
};

// A bit for each slot.
enum bitmap {
    BITMAP_MARKED,    // reached by a cycle; stays set until the next full one, and so means "old"
    BITMAP_FREE,      // holds no object
    BITMAP_CONDEMNED, // dies in this cycle unless it gets marked
    BITMAP_ROOT,      // may be a root: the header decides, and the collector clears stale bits
    BITMAP_FINISH,    // needs more than a sweep when it dies
    BITMAP_COUNT,
};

// What some object in a chunk has needed. Passes skip the other chunks.
enum duty {
    DUTY_ROOT = 1,
    DUTY_UNLINK = 2,
    DUTY_BEGIN = 4,
    DUTY_FINISH = 8,
    DUTY_BUFFERS = 16, // a string or array outside its slot
    DUTY_POCKETS = 32, // room for those inside it
};

// A word for each slot, allocated for 64 slots at a time when the first of them needs it.
enum column {
    COLUMN_WEAK,     // the weak handle's id
    COLUMN_PLACE,    // the name and outer
    COLUMN_SITE,     // where it was made a root
    COLUMN_LOADER,   // which load has yet to publish it
    COLUMN_EXTERNAL, // external bytes
    COLUMN_ENTRIES,  // the weak tables' entries that mention it
    COLUMN_COUNT,
};

// What few objects need, for the 64 slots of one bitmap word.
struct annex {
    uint64_t changed;                 // members of clusters that were stored into
    struct run *runs;                 // the members of clusters
    uint64_t quarantined;             // dead objects that verify mode keeps from reuse
    uintptr_t *columns[COLUMN_COUNT]; // each NULL or 64 cells
};

struct chunk {
    const bnd_private_owner_kind *kind; // for the allocator
    char *base;                         // of slot 0
    struct bin *bin;                    // NULL for one big object
    struct chunk *previous, *next;      // in the bin's list of chunks with room
    struct annex *annexes;              // NULL, or one for each word
    uint64_t *bitmaps;                  // all but the first, one after another
    uint64_t *scanned; // NULL, or a bitmap of marked objects that this full cycle need not defer
    uint32_t index;    // in the object array
    uint16_t slot_count;
    uint16_t word_count; // of each bitmap
    uint8_t duties;      // of enum duty
    bool listed;         // whether `previous` and `next` are in use
    bool discarded;      // whether some pages have gone back to the OS
    bool used_lately;    // whether it has been allocated from since the last full cycle
    bool sampled;        // whether the profiler has recorded any of its objects
    uint8_t used_in;     // the low byte of heap.cycle when it was last allocated from
    // The marker reads only from here on.
    size_t slot_size;
    uint32_t reciprocal; // divides an offset by slot_size
    uint16_t killed;     // how many objects are killed and not yet destroyed
    bool deferred;       // whether it is in SET_DEFERRED, or about to be
    bool traced;         // false while no object here can keep another alive
    uint64_t marks[];    // BITMAP_MARKED; apart from the others, so that all marks fit in few pages
};

// Sets of chunks.
enum chunk_set {
    SET_ALL,
    SET_YOUNG,      // allocated from since the last cycle began
    SET_CONDEMNED,  // looked at by this cycle
    SET_UNPREPARED, // condemned, but its bitmaps do not say so yet
    SET_OVERFLOWED, // has marked objects that could not be queued for scanning
    SET_DEFERRED,   // has marked objects that wait to be scanned in address order
    SET_WAITING,    // has dead objects that are not ready to finish
    SET_COUNT,
};

// An object's position.
struct spot {
    struct chunk *chunk;
    size_t word;  // in each bitmap
    unsigned bit; // in that word
};

// These need LOCK_CHUNKS.
struct chunk *chunk_create(struct bin *bin, size_t slot_size, size_t alignment, bool traced);
void chunk_destroy(struct chunk *chunk);
// Brings the bitmaps into the present cycle, if that is still to do.
void chunk_prepare(struct chunk *chunk);

// Starts a cycle: condemns every chunk, or the young ones.
void chunks_condemn(bool full);
// Frees the object array, which must be empty.
void chunks_shutdown(void);

// Both return whether that was a change.
bool chunk_join(const struct chunk *chunk, enum chunk_set set);
bool chunk_leave(const struct chunk *chunk, enum chunk_set set);
bool chunk_is_in(const struct chunk *chunk, enum chunk_set set);
// The set's first chunk from `*index` on, or NULL. Sets `*index` to that chunk's.
struct chunk *chunk_next(enum chunk_set set, size_t *index);
// NULL unless the address is in a chunk. Unlike chunk_of, it takes any address.
struct chunk *chunk_find(const void *address);
size_t chunk_free_count(struct chunk *chunk);
// The object with this bnd_index, dead or alive; NULL if there is none.
bnd_object *chunks_object_at(size_t index);

size_t chunks_count(void);

// These return NULL if memory ran out.
uint64_t *chunk_scanned_make(struct chunk *chunk);
struct annex *annex_make(struct spot spot);
uintptr_t *cell_install(struct spot spot, enum column column); // for cell_make

#define FOR_EACH_CHUNK(chunk, set) \
    for (size_t chunk##_index = 0; ((chunk) = chunk_next(set, &chunk##_index)); chunk##_index++)

static inline struct chunk *chunk_of(const void *object) {
    return bnd_private_unit_owner(heap.owners, object);
}

static inline uint64_t *chunk_bitmap(struct chunk *chunk, enum bitmap bitmap) {
    return bitmap == BITMAP_MARKED ? chunk->marks
                                   : chunk->bitmaps + (size_t)(bitmap - 1) * chunk->word_count;
}

// Which bits of a word stand for slots.
static inline uint64_t chunk_slots(const struct chunk *chunk, size_t word) {
    size_t slots = chunk->slot_count - word * WORD_BITS;
    return slots >= WORD_BITS ? UINT64_MAX : bit_at(slots) - 1;
}

// Which slots of a word hold objects, dead or alive.
static inline uint64_t chunk_objects(struct chunk *chunk, size_t word) {
    const struct annex *annexes = load_acquire(&chunk->annexes);
    uint64_t empty = load_acquire(&chunk_bitmap(chunk, BITMAP_FREE)[word]);
    return chunk_slots(chunk, word) & ~(annexes ? empty | annexes[word].quarantined : empty);
}

// Which slots of a word are condemned and not marked.
static inline uint64_t chunk_unreached(struct chunk *chunk, size_t word) {
    return chunk_bitmap(chunk, BITMAP_CONDEMNED)[word] & ~load_relaxed(&chunk->marks[word]);
}

static inline bnd_object *chunk_object(const struct chunk *chunk, size_t word, unsigned bit) {
    return (bnd_object *)(chunk->base + (word * WORD_BITS + bit) * chunk->slot_size);
}

static inline void chunk_scanned_free(struct chunk *chunk) {
    if (chunk->scanned) {
        bnd_free(chunk->scanned);
        chunk->scanned = NULL;
    }
}

static inline bool chunk_has_duty(const struct chunk *chunk, uint8_t any_of) {
    return load_relaxed(&chunk->duties) & any_of;
}

static inline void chunk_duty_add(struct chunk *chunk, uint8_t duties) {
    if ((load_relaxed(&chunk->duties) & duties) != duties) {
        fetch_or(&chunk->duties, duties);
    }
}

static inline size_t chunk_slot_of(const struct chunk *chunk, const void *object) {
    return (uintptr_t)object % CHUNK_SIZE * chunk->reciprocal >> RECIPROCAL_SHIFT;
}

static inline struct spot spot_of(const void *object) {
    struct chunk *chunk = chunk_of(object);
    size_t slot = chunk_slot_of(chunk, object);
    return (struct spot){chunk, slot / WORD_BITS, slot % WORD_BITS};
}

static inline uint64_t *spot_word(struct spot spot, enum bitmap bitmap) {
    return &chunk_bitmap(spot.chunk, bitmap)[spot.word];
}

// How far the slots of the spot's word reach from the first.
static inline size_t spot_word_bytes(struct spot spot) {
    size_t whole = WORD_BITS * spot.chunk->slot_size;
    return size_min(whole, CHUNK_SIZE - spot.word * whole);
}

static inline bool spot_test(struct spot spot, enum bitmap bitmap) {
    return __atomic_load_n(spot_word(spot, bitmap), __ATOMIC_SEQ_CST) & bit_at(spot.bit);
}

// Returns false if the bit was set already.
static inline bool spot_set(struct spot spot, enum bitmap bitmap) {
    uint64_t bit = bit_at(spot.bit);
    return !spot_test(spot, bitmap) && !(fetch_or(spot_word(spot, bitmap), bit) & bit);
}

// Has the collector visit the object when it dies.
static inline void spot_needs_finish(struct spot spot, uint8_t further_duties) {
    chunk_duty_add(spot.chunk, DUTY_FINISH | further_duties);
    spot_set(spot, BITMAP_FINISH);
}

static inline struct annex *annex_find(struct spot spot) {
    struct annex *annexes = load_acquire(&spot.chunk->annexes);
    return annexes ? &annexes[spot.word] : NULL;
}

static inline uintptr_t *cell_find(struct spot spot, enum column column) {
    struct annex *annex = annex_find(spot);
    uintptr_t *cells = annex ? load_acquire(&annex->columns[column]) : NULL;
    return cells ? &cells[spot.bit] : NULL;
}

// NULL if memory ran out.
static ALWAYS_INLINE uintptr_t *cell_make(struct spot spot, enum column column) {
    uintptr_t *cell = cell_find(spot, column);
    cell = likely(cell) ? cell : cell_install(spot, column);
    if (cell) {
        spot_needs_finish(spot, 0);
    }
    return cell;
}

// 0 if the object has no such cell.
static inline uintptr_t cell_read(const void *object, enum column column) {
    uintptr_t *cell = cell_find(spot_of(object), column);
    return cell ? load_acquire(cell) : 0;
}
