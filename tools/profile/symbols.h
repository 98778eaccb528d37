// Turns the addresses of profiles into callers, and says why where it cannot.
#pragma once

#include "profile.h"

#include <time.h>

enum role {
    ROLE_PROGRAM,
    ROLE_RUNTIME,   // a language's own library, or an allocator's: never to blame
    ROLE_ALLOCATOR, // an entry such as malloc: it and what it calls are not even shown
};

// The strings are printable UTF-8.
struct caller {
    char *function;      // or NULL
    char *file;          // or NULL
    const char *library; // the name of the binary, without its folder; or NULL
    char *text;          // "parse at reader.c:12", "parse in libz.so+0x11c9" or a bare address
    enum role role;
    bool inlined;
};

struct trace {
    const struct caller **callers; // innermost first
    size_t count;
};

struct symbols {
    const char *folder; // where to look for binaries first; or NULL
    FILE *notes;        // gets a line for each binary that gives less than it could
    void *sources;      // a tree of the binaries that have been wanted
};

// `written` is the profile's time of change, or 0. The caller frees `callers`, but not each one.
struct trace symbols_trace(struct symbols *symbols, const struct profile *profile, time_t written,
                           const struct record *record);
void symbols_free(struct symbols *symbols);

// Whether one of the shell patterns, which end in NULL, fits its function, file or library.
bool caller_matches(const struct caller *caller, const char *const *patterns);
