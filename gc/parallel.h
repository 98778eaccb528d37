// The markers, and the threads that help with a big heap.
#pragma once

#include "gc/budget.h"
#include "gc/marker.h"

// The marker that the collecting thread feeds.
struct marker *markers_first(void);
// Works until no marker or task has anything left. Returns false if the budget ran out first.
bool markers_drain(struct budget *budget);
// Adds what the markers have marked to the statistics.
void markers_count(void);

// Has a helper fill the reserve in the background, if there may be one.
void parallel_supply(void);

// Whether other work on the machine keeps short steps from using helpers.
bool parallel_is_crowded_out(void);
size_t parallel_thread_count(void);
// Ends the helper threads. They start again when they are next worth it.
void parallel_shutdown(void);
