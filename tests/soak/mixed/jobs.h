// Short pieces of work that check their own results, and abort if one is wrong.
#pragma once

#include <stddef.h>
#include <stdint.h>

struct job {
    const char *name;
    void (*run)(uint64_t seed);
};

// Each has a lane of its own, so all run at once.
enum { JOB_COUNT = 9 };
extern const struct job jobs[JOB_COUNT];

#define SNAPSHOT_PATH "mixed.heap"
