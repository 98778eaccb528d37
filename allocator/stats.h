// Adds up the heap's state on request. Nothing is counted on the fast paths.
#pragma once

#include "base.h"

void stats_get(bnd_stats *stats);
bool stats_get_class(size_t index, bnd_class_stats *stats);
void stats_print(int descriptor);
