// Memory that is given up all at once, or that never moves. Link with `pkg-config --libs binned`.
// All of it counts in the statistics and the limit. None of it locks: use each arena, pool or
// region from one thread at a time.
#ifndef BND_ARENA_H
#define BND_ARENA_H

#include <binned/arena/lifetimes.h>
#include <binned/arena/linear.h>
#include <binned/arena/pool.h>
#include <binned/arena/region.h>

#endif
