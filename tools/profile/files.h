// The files that one profiled run writes: PATH, PATH.peak, PATH.snap-0001, PATH.PID and so on.
#pragma once

#include <stdbool.h>
#include <stddef.h>

// Whether it is a profile or a memory report of Binned's.
bool file_is_snapshot(const char *path);

// The absolute form of a path that a profile may be written to. Exits with a message if that
// would fail, or would replace a file that is no profile. The caller frees it.
char *files_claim(const char *path);

struct files {
    char **paths; // of the profiles alone, in natural order
    size_t count;
};

// Takes what files_claim returned. A file counts only if it is what its name says.
struct files files_list(const char *path);
void files_free(struct files *files);
// Removes those, and their memory reports.
void files_remove(const char *path);
