// The marker's inner loops.
#pragma once

#include "gc/marker.h"

// Fetches these objects' marks into the cache, all at once instead of one miss after another.
void scan_warm(bnd_object *const *objects, size_t count);
// Marks what consecutive references lead to, and clears those that lead to killed objects.
void scan_slots(struct marker *marker, bnd_object **slots, size_t count);
// Scans about `quantum` objects or references, from the stack's newest packet and the queue.
void scan_stack(struct marker *marker, size_t quantum);
