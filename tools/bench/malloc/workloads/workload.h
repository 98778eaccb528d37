// The catalogue of workloads.
#pragma once

#include "params.h"

enum group {
    GROUP_SPEED,
    GROUP_WASTE,
    GROUP_PROGRAMS,
    GROUP_STARTUP,
    GROUP_CALLS,
    GROUP_SCALE,
    GROUP_COUNT
};

// Whether its workloads time themselves: see figures.h.
static inline bool group_has_figures(enum group group) {
    return group == GROUP_CALLS || group == GROUP_SCALE;
}

// A second set of sizes, seeds and thread counts shows whether a gain holds.
enum preset { PRESET_STANDARD, PRESET_VARIED, PRESET_COUNT };

struct workload {
    const char *name;
    enum group group;
    void (*run)(const struct params *params);
    const char *standard;                      // every parameter that it takes, with its default
    const char *varied;                        // what the varied preset changes
    void (*load)(const struct params *params); // what is timed if `run` starts a server; or NULL
    const char *ready; // with `load`: a shell command that succeeds once the server is up
};

// Ends with an entry that has no name.
extern const struct workload workloads[];
extern const char *const group_names[GROUP_COUNT];

// Returns NULL if there is none of this name.
const struct workload *workload_find(const char *name);

bool workload_takes(const struct workload *workload, const char *setting);

// The preset's parameters with the `settings` over them. Exits with a message if they are bad.
struct params workload_params(const struct workload *workload, enum preset preset,
                              const char *const *settings, size_t count);

// Prints each workload's group, name and parameters.
void workloads_list(enum preset preset);
