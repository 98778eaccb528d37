// Freeing slots, chunks and pages.
#pragma once

#include "gc/budget.h"
#include "objects/chunk.h"

bool sweep_step(struct budget *budget);
bool sweep_release_step(struct budget *budget);

// Frees one finished object outside a sweep.
void sweep_slot(struct spot spot);
// Call after freeing slots outside a sweep. May destroy the chunk.
void sweep_settle(struct chunk *chunk);
