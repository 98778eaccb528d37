// Verify mode keeps dead objects poisoned for a while, so that stale pointers fail.
#pragma once

#include "objects/chunk.h"

// Takes over these dead slots, and frees them when it sees fit.
void quarantine_add(struct chunk *chunk, size_t word, uint64_t dead);
// Returns false if the kernel keeps some objects protected; they hold their chunks until next time.
bool quarantine_empty(void);
