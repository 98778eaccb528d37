// The memory report: see docs/profile-formats.md.
#pragma once

#include "allocator/base.h"

// Gathers the figures, after the survey of the sites, so that both forms show the same.
void report_prepare(void);
void report_write(void);

// For the other layers: see <binned/private.h>.
void report_count_arena_chunk(ptrdiff_t bytes);
void report_set_class_lister(bnd_private_class_lister *lister);
