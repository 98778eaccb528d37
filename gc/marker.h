// One thread's share of marking: a stack of marked objects that are yet to be scanned.
#pragma once

#include "objects/barrier.h"
#include "objects/chunk.h"

enum {
    QUEUE_LENGTH = 32, // objects wait this many turns between their prefetch and their scan
};

enum offer_state { OFFER_EMPTY, OFFER_OPEN, OFFER_CLAIMED };

struct marker {
    bnd_tracer tracer;     // marks what it is given
    uintptr_t *top;        // of the stack, in `packet`
    struct packet *packet; // the stack's newest; they are linked down to `floor`
    struct packet *spare;  // an empty one, or NULL
    size_t head, tail;     // of `queue`
    size_t work;           // references looked at outside the fast path
    size_t objects, bytes; // marked since they were last counted
    bool shared;           // whether other markers are running
    bool condemned_only;   // whether the tracer passes over objects made during the cycle
    bnd_object *queue[QUEUE_LENGTH];
    struct packet floor; // so that marking needs no memory to make progress

    // Work that any idle marker may take.
    enum offer_state offer_state;
    struct packet offer;
};

// A scan that is too long for one piece, such as a wide array's. It runs from the front, and the
// length is read afresh for each slice, since the program runs between steps.
struct task {
    size_t (*length)(const struct task *task);
    void (*scan)(struct marker *marker, const struct task *task, size_t from, size_t to);
    size_t slice_length;
    void *subject;
    const struct part *part; // for arrays
    size_t position;         // where the next slice starts
    struct task *next;
};

void marker_init(struct marker *marker);
// NULL if the tracer is not a marker's.
struct marker *marker_of(bnd_tracer *tracer);

// Marks an object, even a killed one.
void marker_keep(struct marker *marker, bnd_object *object);
// Does what an entry of the barrier's log asks.
void marker_apply(struct marker *marker, uintptr_t entry);
// Marks what the object keeps alive, and has the barrier watch it from now on.
void marker_scan(struct marker *marker, bnd_object *object);
void marker_start_task(struct marker *marker, struct task task);

// Scans about `quantum` objects or references. Returns false if there was nothing to do.
bool marker_work(struct marker *marker, size_t quantum);
bool marker_has_work(const struct marker *marker);
bool tasks_are_pending(void);

// Whether the stack has enough to share.
bool marker_has_surplus(const struct marker *marker);
// Moves part of the stack to the offer, unless the last offer still stands.
void marker_offer(struct marker *marker);
// Moves the victim's offer to the thief's stack, which must be empty.
bool marker_steal(struct marker *thief, struct marker *victim);
