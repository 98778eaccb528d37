// What `binned report` has to say of a snapshot, and its two forms.
#pragma once

#include "snapshot.h"
#include "tools/common/grid.h"

struct inquiry {
    const struct snapshot *snapshot;
    const struct snapshot *base; // or NULL
    size_t top;                  // rows in a ranking
    size_t stacks;               // shown beneath each call site
    bool with_memory;            // adds the memory report's own tables
};

struct findings {
    char *summary; // a few lines
    struct grid *grids;
    size_t grid_count;
};

struct findings findings_gather(const struct inquiry *inquiry);
void findings_free(struct findings *findings);

void findings_write_text(const struct findings *findings, FILE *stream);
// `notes` is lines.
void findings_write_page(const struct findings *findings, const struct memory *memory,
                         const char *notes, FILE *stream);
