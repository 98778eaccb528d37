// A profile with its memory report and its callers, and the ways to add its records up.
#pragma once

#include "memory.h"
#include "symbols.h"

#define NO_STACK "(no stack)"

enum { MILLISECONDS_PER_SECOND = 1000 };

struct entry {
    struct amounts now;
    struct amounts before; // in the base of a comparison
    struct trace trace;
    const struct caller *site; // the caller that is charged; NULL without a stack
    const char *class_name;    // or NULL
};

struct entries {
    struct entry *items;
    size_t count;
};

struct snapshot {
    bool has_profile;       // false for a memory report on its own
    struct profile profile; // then only with the facts that the report has too
    struct memory memory;
    time_t written;         // when the file last changed; 0 for a pipe
    struct entries entries; // one for each record, once resolved
};

// "-" is standard input. Exits with a message if the file will not do.
struct snapshot snapshot_load(const char *path);
// Adds PATH.json. A line in `notes` says why, if Binned wrote one and it will not do.
void snapshot_add_memory(struct snapshot *snapshot, const char *path, FILE *notes);
// Charges each record to its innermost caller that is not the runtime's and fits no pattern.
void snapshot_resolve(struct snapshot *snapshot, struct symbols *symbols,
                      const char *const *skipped);
void snapshot_free(struct snapshot *snapshot);

struct group {
    struct entry sum;       // with the trace, site and class of one member
    struct entries members; // part of the entries that were grouped
};

struct groups {
    struct group *items;
    size_t count;
};

enum grouping { BY_SITE, BY_STACK, BY_CLASS };
enum ranking { RANK_GROWTH, RANK_PINNED }; // without a base, growth is live bytes

// Reorders the entries. The caller frees `items`.
struct groups groups_make(struct entries entries, enum grouping grouping, enum ranking ranking);
double entry_weight(const struct entry *entry, enum ranking ranking);
void entry_add(struct entry *sum, const struct entry *entry);
struct entry entries_sum(struct entries entries);

// A line for each caller.
void trace_write(struct trace trace, const char *indent, FILE *stream);
