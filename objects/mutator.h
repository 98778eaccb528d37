// The program's threads: their guards, and stopping them for the collector.
#pragma once

#include "objects/heap.h"

#include <binned/objects/guard.h>

struct mutator {
    struct mutator *next;             // in the list of attached threads
    bnd_private_thread_state *shared; // the part that inline functions use
    size_t cursor_count;              // the length of shared->cursors
    struct packet *log;               // what the barrier is filling, or NULL
    ptrdiff_t unreported;             // bytes not yet added to heap.bytes
    size_t seeks;                     // the same for heap.seeks
    uintptr_t load;                   // the number of its unpublished load, or 0
    size_t *loaded;                   // the indices of that load's objects
    size_t loaded_count, loaded_capacity;
    unsigned guards;    // how deeply they are nested
    unsigned hooks;     // how deep it is in creations and collections
    unsigned permanent; // how deep it is in bnd_permanent_begin
    unsigned blocks;    // that it has given to strings and arrays; wraps
    bool inside;        // whether it holds collection off
    bool parked;        // whether it waits for a stop to end
    bool forks_halted;  // whether it has stopped the others for a fork
    bool sampled;       // whether the profiler must see each new object
    bool has_chunks;    // whether a cursor may be in one
};

extern HIDDEN __thread struct mutator mutator __attribute__((tls_model("initial-exec")));

BND_API void bnd_private_thread_attach(void);
// Call after a change to whatever decides if the thread may create objects inline.
void mutator_inline_update(struct mutator *thread);
// Takes back the thread's chunks, log and uncounted bytes.
void mutator_flush(struct mutator *thread);

// Stops every other thread and flushes all. Gives up at `deadline`, unless that is 0, and leaves
// the request standing for `patience` nanoseconds. `caller` names the API call in messages.
bool world_stop(const char *caller, uint64_t deadline, uint64_t patience);
void world_resume(void);
// Takes LOCK_WORLD at a time when no collection runs, from any context. Gives up after a while.
bool world_hold_off(void);
// Stops the program if this thread may not collect.
void world_check_outside(const char *caller);
// For use while the world is stopped.
struct mutator *world_first_thread(void);

static inline void mutator_attach(void) {
    if (unlikely(!bnd_private_thread.attached)) {
        bnd_private_thread_attach();
    }
}

static inline void mutator_report(struct mutator *thread) {
    heap_bytes_add(thread->unreported);
    thread->unreported = 0;
}

// Adds to heap.bytes, in batches, so that threads do not fight over it.
static inline void mutator_account(ptrdiff_t bytes) {
    enum { BATCH = 16 * KIB };
    mutator_attach();
    mutator.unreported += bytes;
    if (unlikely(mutator.unreported > BATCH || mutator.unreported < -BATCH)) {
        mutator_report(&mutator);
    }
}
