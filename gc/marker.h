// One thread's share of marking: a stack of marked objects that are yet to be scanned.
#pragma once

#include "objects/barrier.h"
#include "objects/chunk.h"

enum {
    PREFETCH_DISTANCE = 48, // objects wait this many turns between their prefetch and their scan
    BATCH_LENGTH = 128,     // objects that move from the stack to the queue at once
};

enum offer_state { OFFER_EMPTY, OFFER_OPEN, OFFER_CLAIMED };

// How far a marker has come with the deferred objects of one chunk.
struct visit {
    struct chunk *chunk; // NULL between two
    size_t word;
    size_t found;                  // objects scanned
    size_t fetched, fetched_words; // objects prefetched, and the words that they came from
};

struct marker {
    bnd_tracer tracer;     // marks what it is given
    uintptr_t *top;        // of the stack, in `packet`
    struct packet *packet; // the stack's newest; they are linked down to `floor`
    struct packet *spare;  // an empty one, or NULL
    size_t work;           // references looked at outside the fast path
    size_t objects, bytes; // marked since they were last counted
    ptrdiff_t backlog;     // the change since then in about how many bytes are deferred
    bool shared;           // whether other markers are running
    bool condemned_only;   // whether the tracer passes over objects made during the cycle

    // For scan.c.
    uint16_t short_trails;     // how many there have been in a row
    uint32_t trail_pause;      // how many turns to go without trying one
    const uint64_t *last_word; // of marks, that was reached outside the window
    struct spot window;        // the word of marks that it keeps in a register
    size_t batch_length;       // of the last batch of objects or slots
    size_t outside_marks;      // how many of its references led outside the window
    size_t head, tail;         // in `queue`: the next to scan, and the next to fill
    bnd_object *queue[BATCH_LENGTH + 2 * PREFETCH_DISTANCE];

    struct visit visit; // for deferral.c

    struct packet floor;          // so that marking needs no memory to make progress
    enum offer_state offer_state; // between two packets, away from what this marker keeps writing
    struct packet offer;          // work that any idle marker may take
};

void marker_init(struct marker *marker);
// NULL if the tracer is not a marker's.
struct marker *marker_of(bnd_tracer *tracer);

// Marks what the slot refers to, or clears the slot if that was killed.
void marker_follow(struct marker *marker, bnd_object **slot);
// Marks an object, even a killed one.
void marker_keep(struct marker *marker, bnd_object *object);
// Marks what the object keeps alive, and has the barrier watch it from now on.
void marker_scan(struct marker *marker, bnd_object *object);
// The same for an object from the stack, which its cluster may make unnecessary.
void marker_scan_queued(struct marker *marker, bnd_object *object);

// Scans about `quantum` objects or references. Returns false if there was nothing to do.
bool marker_work(struct marker *marker, size_t quantum);
bool marker_has_work(const struct marker *marker);

// Reads only the side tables, never the object. Returns whether the object is newly marked. Alone,
// it does not branch on that, so that the processor can run ahead into the next cache miss.
static ALWAYS_INLINE bool spot_mark(struct marker *marker, struct spot spot) {
    uint64_t *word = spot_word(spot, BITMAP_MARKED);
    uint64_t marks = load_relaxed(word);
    uint64_t bit = bit_at(spot.bit);
    size_t is_new = !(marks & bit);
    if (!marker->shared) {
        store_relaxed(word, marks | bit);
    } else if (!is_new || fetch_or(word, bit) & bit) {
        return false;
    }
    marker->objects += is_new;
    marker->bytes += spot.chunk->slot_size & -is_new;
    return is_new;
}

// Sets several marks of one word. Returns the word as it was.
static inline uint64_t marks_add(const struct marker *marker, uint64_t *word, uint64_t marks) {
    if (marker->shared) {
        return fetch_or(word, marks);
    }
    uint64_t before = *word;
    *word = before | marks;
    return before;
}

// Marks and counts several objects of one word. Returns those that are newly marked.
static inline uint64_t marker_mark_word(struct marker *marker, struct spot spot, uint64_t bits) {
    uint64_t *word = spot_word(spot, BITMAP_MARKED);
    uint64_t fresh = bits & ~load_relaxed(word);
    if (fresh) {
        fresh &= ~marks_add(marker, word, fresh);
        size_t count = fresh & (fresh - 1) ? bits_count(fresh) : fresh != 0;
        marker->objects += count;
        marker->bytes += count * spot.chunk->slot_size;
    }
    return fresh;
}
