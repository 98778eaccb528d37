// Strong handles and root callbacks.
#pragma once

#include "gc/budget.h"
#include "gc/marker.h"
#include "objects/tickets.h"

#include <binned/objects/roots.h>

struct hold {
    struct ticket ticket; // its object is NULL for a callback, and once the object was killed
    const char *site;     // NULL if the entry is free, or was revoked
    size_t count;         // of releases that it still takes
    bnd_root_callback *callback;
    void *context;
};

// These need the world stopped.

// Marks from the handle at `*position` on, and counts those in use in `*found`.
bool handles_mark(struct marker *marker, size_t *position, size_t *found, struct budget *budget);
// Returns how many entries handles_mark has to look at.
size_t callbacks_run(bnd_tracer *tracer);
// Visits the holds that are in use, of both kinds.
void holds_visit(void (*visit)(struct hold *hold, bnd_handle handle, void *context), void *context);
// Makes the hold keep nothing alive. Its owner may still release it.
void hold_revoke(struct hold *hold);
// Frees the entries that were revoked and have not been released since.
void holds_free_revoked(void);

bool handle_is_held(bnd_handle handle);
