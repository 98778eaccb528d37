// The state that the object layer and the collector share.
#pragma once

#include "objects/base.h"

// How far the present cycle has come, as far as the program's threads need to know.
enum stage {
    STAGE_IDLE,
    STAGE_MARKING,    // an unmarked object may yet be found
    STAGE_DESTROYING, // a condemned object without a mark is dead
};

struct heap {
    // These change only while the world is stopped, or before the first object exists.
    bnd_private_owner_table owners; // finds an address's chunk
    const bool *sampling;           // whether the profiler runs
    struct type **types;            // by class id; also replaced when it grows
    enum stage stage;
    bool verify;      // verify mode is on
    bool check_dead;  // the barrier looks for dead objects
    uint64_t cycle;   // how many have started
    ptrdiff_t due_at; // the value of `bytes` that makes a step due

    // Any thread adds to these.
    ptrdiff_t bytes;       // of objects, their buffers and external memory
    size_t seeks;          // how often a cursor has moved to another word
    size_t killed;         // objects that are killed and not yet destroyed
    size_t fenced;         // objects that have a page to themselves
    bool dead_got_buffer;  // a hook has given one to an object that the collector may have passed
    bool wanted_discarded; // pages that a sweep gave back were needed again; under LOCK_CHUNKS
};

extern HIDDEN struct heap heap;

// `running_hooks` is for destruction hooks that run between cycles.
void heap_stage_set(enum stage stage, bool running_hooks);
void heap_bytes_add(ptrdiff_t bytes);

static inline size_t heap_bytes(void) {
    ptrdiff_t bytes = load_relaxed(&heap.bytes);
    return bytes > 0 ? (size_t)bytes : 0;
}
