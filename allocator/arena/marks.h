// Knows which of an arena's marks are stale, even after the arena has grown past them again.
#pragma once

#include "request.h"

// Notes a rollback to a mark. Stops the program if that mark is stale.
void marks_roll_back(bnd_arena *arena, size_t used, uint64_t epoch);
// Makes every mark stale.
void marks_forget(bnd_arena *arena);
