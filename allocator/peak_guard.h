// Keeps idle memory from raising the peak. Memory that the allowance keeps is harmless while it
// waits to be reused, but not when the heap must grow because it has the wrong shape.
#pragma once

#include "base.h"

// Call with no lock held, after the heap has grown and before the new pages are touched. Idle pages
// of pools are released; those of spans too if none of them could hold the new block.
void peak_guard(bool spans_did_not_fit);
