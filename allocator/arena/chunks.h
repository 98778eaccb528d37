// The memory behind an arena that grows: a stack of chunks in use, and a list of spare ones.
#pragma once

#include "request.h"

// The size is not absurd, and the alignment is a power of two. Returns 0 if memory ran out.
uintptr_t chunks_take(bnd_arena *arena, size_t size, size_t alignment);
// Frees all but the first `used` bytes.
void chunks_rewind(bnd_arena *arena, size_t used);
// Where the current chunk ends; 0 if there is none.
uintptr_t chunks_end(const bnd_arena *arena);
// The least `used` for which chunks_rewind would only move the cursor.
size_t chunks_floor(const bnd_arena *arena);
void chunks_free_spares(bnd_arena *arena);
void chunks_free_all(bnd_arena *arena);
