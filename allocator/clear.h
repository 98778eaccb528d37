// Decides how calloc's big blocks get their zeros: by clearing, or from fresh pages.
#pragma once

#include "span.h"

// FILL_SPARSE if the program touches so little of such blocks that fresh pages are the cheaper way.
enum span_fill clear_expected_fill(size_t size);
// Learns from a block of calloc's that is being freed, and returns whether such blocks are sparse.
bool clear_observe(struct range block);
void clear_range(struct range dirty, bool sparse);
