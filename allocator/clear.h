// Decides how calloc's big blocks get their zeros: by clearing, or from fresh pages.
#pragma once

#include "base.h"

// Whether the program touches so little of such blocks that fresh pages are the cheaper way.
bool clear_expects_sparse(size_t size);
// Learns from a block of calloc's that is being freed, and returns the same for its size.
bool clear_observe(struct range block);
void clear_range(struct range dirty, bool sparse);
