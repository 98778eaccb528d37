// One run of the program on one allocator.
#pragma once

#include "comparison.h"
#include "procfs.h"
#include "tools/meter/board.h"

struct trial {
    const struct comparison *comparison;
    const struct allocator *allocator;
    const char *program; // its path
    const char *input;   // a file that can be read afresh for each run; or NULL
    char **environment;
    struct board *board; // NULL in a timed run
};

struct measurement {
    double values[METRIC_COUNT];       // NAN for what this kind of run does not measure
    struct series series;              // of resident or of live memory; the caller frees its points
    char unmetered[PROCESS_NAME_SIZE]; // a process that the meter did not reach; or empty
};

// Returns false after printing why. An interrupt ends this process, once the run is cleared up.
bool trial_run(const struct trial *trial, struct measurement *measurement);
// Starts the program only as far as the meter's check, and says so if the allocator is not in use.
bool trial_check_takeover(const struct trial *trial);
