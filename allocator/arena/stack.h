// The memory behind the two ends of a bnd_stack. These match their namesakes in chunks.h.
#pragma once

#include "request.h"

uintptr_t stack_take(bnd_arena *end, size_t size, size_t alignment);
void stack_rewind(bnd_arena *end, size_t used);
// How far the cursor may go before it meets the other end's.
uintptr_t stack_end(const bnd_arena *end);

// Two arenas that refuse every allocation. No call changes their values, so threads may share them.
extern bnd_arena stack_roomless_ends[2];
bool stack_is_roomless(const bnd_arena *arena);
