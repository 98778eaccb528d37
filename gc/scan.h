// The marker's inner loops.
#pragma once

#include "gc/marker.h"
#include "objects/object.h"

// Fetches these objects' marks into the cache, all at once instead of one miss after another.
void scan_warm(bnd_object *const *objects, size_t count);
// Marks what consecutive references lead to, and clears those that lead to killed objects.
void scan_slots(struct marker *marker, bnd_object **slots, size_t count);
// Scans about `quantum` objects or references, from the stack's newest packet and the queue.
void scan_stack(struct marker *marker, size_t quantum);

// Whether all that it keeps alive is in type->reference_words.
static ALWAYS_INLINE bool object_is_plain(const bnd_object *object) {
    return !object_has(object, BND_CLUSTERED | FLAG_HAS_OUTER | FLAG_TABLE_KEY) &&
           !type_of(object)->irregular;
}

static ALWAYS_INLINE void object_prefetch(const bnd_object *object) {
    enum { USUAL_REFERENCES_END = 31 }; // which may lie in the next line
    __builtin_prefetch(object);
    __builtin_prefetch((const char *)object + USUAL_REFERENCES_END);
}

// Has the barrier watch a plain object. Returns its header if the next object with the same one
// needs nothing of the kind, and otherwise 0.
static ALWAYS_INLINE uint64_t plain_watch(bnd_object *object, uint64_t header) {
    // From the caller's load: another marker may have set the watch since, on this object alone.
    if (header_unpack(header).watch != WATCH_NONE) {
        return header;
    }
    object_watch_set(object, WATCH_SCANNED);
    return 0;
}
