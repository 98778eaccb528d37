// Running the collector. Include <binned/objects.h> instead.
// Objects die only inside bnd_collect, bnd_step, bnd_shutdown and bnd_module_unload. Calling one
// of those inside a guard or a hook stops the program.
#ifndef BND_OBJECTS_COLLECT_H
#define BND_OBJECTS_COLLECT_H

#include <binned/objects/types.h>

#ifdef __cplusplus
extern "C" {
#endif

// Destroys every unreachable object. Waits for other threads to leave their guards.
BND_API void bnd_collect(void);

typedef enum bnd_step_result {
    BND_STEP_IDLE,     // no cycle was due
    BND_STEP_WORKING,  // a cycle is under way
    BND_STEP_FINISHED, // a cycle ended
    BND_STEP_BLOCKED,  // another thread is inside a guard, and has been asked to give way
} bnd_step_result;

// Collects for about this long if a cycle is due or under way. Call it once a frame.
BND_API bnd_step_result bnd_step(uint32_t microseconds);

// For programs without frames: true when enough has been allocated to make a step worthwhile.
static inline bool bnd_step_due(void) {
    return BND_PRIVATE_UNLIKELY(__atomic_load_n(&bnd_private_signals.step_due, __ATOMIC_RELAXED));
}

typedef enum bnd_cycle_kind {
    BND_CYCLE_YOUNG = 1, // looks only at objects that have not yet survived a cycle
    BND_CYCLE_FULL,
} bnd_cycle_kind;

// Makes a cycle due, for the steps after the present cycle. Ask for a full one after dropping much.
BND_API void bnd_cycle_request(bnd_cycle_kind kind);

typedef struct bnd_pacing {
    bool strict;             // never lengthen a step, even if memory then grows; default false
    uint32_t growth_percent; // growth over the live bytes that starts a full cycle; default 30
    size_t young_bytes;      // the least allocation that starts a young cycle; default 1 MiB
} bnd_pacing;

BND_API bnd_pacing bnd_pacing_get(void);
// Returns false with EINVAL if a number is 0.
BND_API bool bnd_pacing_set(bnd_pacing pacing);

typedef enum bnd_phase {
    BND_PHASE_CLEAR,   // clearing mark bits
    BND_PHASE_ROOTS,   // finding roots and handles
    BND_PHASE_MARK,    // following references
    BND_PHASE_UNLINK,  // clearing weak tables and dropping dead clusters
    BND_PHASE_BEGIN,   // begin_destroy hooks
    BND_PHASE_FINISH,  // finish_destroy hooks; freeing strings, arrays and names
    BND_PHASE_SWEEP,   // freeing slots and pools
    BND_PHASE_RELEASE, // giving pages back
    BND_PHASE_IDLE,    // between cycles
} bnd_phase;

enum { BND_PAUSE_BUCKETS = 24 };

// Totals run from the start of the program, or from the last bnd_shutdown.
typedef struct bnd_gc_stats {
    bnd_phase phase; // where the collector stands
    uint64_t young_cycles;
    uint64_t full_cycles;
    uint64_t phase_nanoseconds[BND_PHASE_IDLE];
    uint64_t pauses[BND_PAUSE_BUCKETS]; // [n] counts those under 2^n microseconds and not in [n-1]
    uint64_t longest_pause_nanoseconds;
    uint64_t steps;                  // those that did any work
    uint64_t blocked_steps;          // those that found a guard open
    uint64_t lengthened_steps;       // those that ran past their budget because there was debt
    uint64_t lengthened_nanoseconds; // by how much, in all
    size_t peak_debt;                // the most debt that a step has found
    size_t debt;                     // how far `bytes` is past `ceiling`
    size_t ceiling;                  // the heap size up to which steps keep to their budget
    uint64_t objects_marked;         // one by one, so without members of clusters
    uint64_t bytes_marked;           // their own bytes
    uint64_t objects_freed;
    uint64_t bytes_freed;   // their own bytes
    size_t objects;         // that exist now, dead or alive
    size_t bytes;           // theirs, with their strings, arrays and external bytes
    size_t roots;           // that the last full cycle found
    size_t clusters;        // that exist now
    size_t waiting_objects; // whose ready_to_finish hook has said no
    size_t marker_threads;  // that have been started, beside the collecting thread
} bnd_gc_stats;

BND_API void bnd_gc_stats_get(bnd_gc_stats *stats);

#ifdef __cplusplus
}
#endif

#endif
