// Keeps idle memory from raising the peak. Memory that the allowance keeps is harmless while it
// waits to be reused, but not when the heap must grow because it has the wrong shape.
#pragma once

#include "base.h"

// Call with no lock held, after the heap has grown and before the new pages are touched. Idle spans
// are spared more unless they were too small for the new block.
void peak_guard(bool spans_did_not_fit);
