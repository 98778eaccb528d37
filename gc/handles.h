// Strong handles and root callbacks.
#pragma once

#include "gc/budget.h"
#include "gc/marker.h"
#include "objects/tickets.h"

#include <binned/objects/roots.h>

struct hold {
    struct ticket ticket; // its object is NULL for a callback, and once the object was killed
    const char *site;     // NULL if the entry is free, or was revoked
    uint32_t count;       // of releases that it still takes
    uint32_t next_recent; // 0 if it is not in that list; else the next one's index plus 1, or
                          // LAST_RECENT
    bnd_root_callback *callback;
    void *context;
};

// These need the world stopped.

// Marks from the handles made since the last cycle. In a full one, it marks from all, starting at
// `*position`, and counts them in `*found`.
bool handles_mark(struct marker *marker, size_t *position, size_t *found, struct budget *budget);
void callbacks_run(bnd_tracer *tracer);
// Visits the holds that are in use, of both kinds.
void holds_visit(void (*visit)(struct hold *hold, bnd_handle handle, void *context), void *context);
// Makes the hold keep nothing alive. Its owner may still release it.
void hold_revoke(struct hold *hold);
// Frees the entries that were revoked and have not been released since.
void holds_free_revoked(void);

bool handle_is_held(bnd_handle handle);
