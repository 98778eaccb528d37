// Roots that are flags on objects, and scopes.
#pragma once

#include "gc/budget.h"
#include "gc/marker.h"

// The phase that marks from roots and handles.
bool roots_step(struct budget *budget);
// Marks from the roots that have no barrier: scopes and callbacks.
void roots_rescan(struct marker *marker);
// Kills the object and all that it contains. Unlike bnd_kill, it takes default objects too.
void object_kill(bnd_object *object);
