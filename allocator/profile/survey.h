// Looks at the heap as it stands, without stopping it: what each site holds and pins, and what
// stands in each unit.
#pragma once

#include "allocator/size_class.h"

// Sets what each site has `found` and `pinned`.
void survey_sites(void);

enum unit_kind { UNIT_FREE, UNIT_POOL, UNIT_BLOCKS, UNIT_LENT };

struct unit_view {
    uintptr_t address;
    enum unit_kind kind;
    size_t size_class; // of a pool
    size_t used;
    size_t resident;
    size_t pinned; // in a pool
};

// In address order.
void survey_units(void (*visit)(const struct unit_view *unit, void *context), void *context);
