// What the collector needs of weak tables.
#pragma once

#include "gc/marker.h"

// Marks the values that this marked key keeps alive in marked tables.
void table_key_scan(struct marker *marker, bnd_object *key);
// Removes the entries that mention a dead object. Returns false if the budget ran out first.
bool table_unlink(bnd_object *object, struct spot spot);
// Visits what the object keeps alive as a table or as a key, given what `is_reached` already.
void table_visit_kept(bnd_object *object, bool (*is_reached)(bnd_object *object, void *context),
                      void (*visit)(bnd_object *object, void *context), void *context);
