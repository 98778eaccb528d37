// The allocator's functions as one program or plugin has them linked.
#pragma once

#include <binned/malloc.h>

struct heap_view {
    __typeof__(bnd_malloc) *allocate;
    __typeof__(bnd_realloc) *resize;
    __typeof__(bnd_free) *release;
    __typeof__(bnd_stats_get) *stats_get;
    __typeof__(bnd_option_set) *option_set;
};

struct heap_view heap_view_get(void);
