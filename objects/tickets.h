// The table behind weak and strong handles. An id is an entry's index and generation, so an id that
// was given back never matches again. Entries are never freed, not even at shutdown.
#pragma once

#include "objects/segments.h"

// Starts every entry.
struct ticket {
    bnd_object *object;  // NULL while the entry is free
    uint32_t generation; // rises each time the entry is given back
    uint32_t next_free;  // the index plus 1 of the next free entry, or 0
};

struct tickets {
    size_t entry_size;
    uint32_t count;      // of entries ever used
    uint32_t first_free; // an index plus 1, or 0
    struct segments entries;
};

// Both need the table's lock. tickets_issue returns 0 if memory ran out.
uint64_t tickets_issue(struct tickets *tickets);
void tickets_give_back(struct tickets *tickets, uint64_t id);

static inline void *tickets_at(const struct tickets *tickets, size_t index) {
    return segments_at(&tickets->entries, index, tickets->entry_size);
}

static inline uint64_t tickets_id(size_t index, uint32_t generation) {
    return (uint64_t)generation << 32 | (index + 1);
}

// NULL unless the id is current.
static inline void *tickets_find(const struct tickets *tickets, uint64_t id) {
    uint32_t index = (uint32_t)id - 1;
    if (index >= load_acquire(&tickets->count)) {
        return NULL;
    }
    struct ticket *ticket = tickets_at(tickets, index);
    return tickets_id(index, load_relaxed(&ticket->generation)) == id ? ticket : NULL;
}
