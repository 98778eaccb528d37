// Scanning a big, scattered heap in address order. A full cycle marks scattered objects without
// stacking them, and flags their chunks. It then goes round the flagged chunks, and scans what is
// marked in each and not yet scanned. Memory is read in straight lines, and only marks at random.
#pragma once

#include "gc/marker.h"

void deferral_cycle_begin(bool full);
// Whether these objects are many, and mostly lie in different chunks.
bool objects_are_scattered(bnd_object *const *objects, size_t count);

// Each returns false, having done nothing, unless deferring would pay.
// Takes marked objects from a stack.
bool deferral_take_objects(bnd_object *const *objects, size_t count);
// Marks what an array refers to.
bool deferral_take_slots(struct marker *marker, bnd_object **slots, size_t count);

// Saves marked objects that go on a stack from being scanned with their chunk as well.
void deferral_pass_over(struct marker *marker, struct spot spot, uint64_t bits);

bool deferral_is_pending(void);
// Scans about `quantum` deferred objects. Returns false if there was none.
bool deferral_work(struct marker *marker, size_t quantum);
