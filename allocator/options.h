// The options' values. options.c has the one table that defines them.
#pragma once

#include "base.h"

// The rows that the allocator itself reads. Other layers look theirs up by name.
enum option_id {
    OPTION_LIMIT,
    OPTION_STATS,
    OPTION_STATS_FILE,
    OPTION_HUGE_PAGES,
    OPTION_RELEASE,
    OPTION_KEEP,
    OPTION_RELEASE_THREAD,
    OPTION_PROFILE,
    OPTION_PROFILE_PID,
    OPTION_PROFILE_RATE,
    OPTION_PROFILE_EXACT,
    OPTION_PROFILE_LEAKS,
    OPTION_PROFILE_PEAK,
    OPTION_PROFILE_INTERVAL,
    OPTION_PROFILE_SIGNAL,
    OPTION_CONTROL,
};

// A smaller rate is a forgotten unit.
#define PROFILE_RATE_MIN 64

enum { RELEASE_AUTO, RELEASE_EAGER, RELEASE_NEVER };

extern HIDDEN _Atomic size_t option_values[];

// Sequentially consistent for the release thread's sake; on x86-64 that is a plain load.
INLINE size_t option_get(enum option_id option) {
    return atomic_load(&option_values[option]);
}

// Sets the defaults, then reads the variables. Does nothing more once it has seen an environment.
// Returns whether there was any such variable.
bool options_load(void);
bool options_set(const char *name, const char *value);
const _Atomic size_t *options_find(const char *name);
// The value of OPTION_STATS_FILE or OPTION_PROFILE, made absolute; for when that option is not 0.
const char *options_path(enum option_id option);
