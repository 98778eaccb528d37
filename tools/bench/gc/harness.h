// What the programs of the collector's benchmark share. Each runs one workload in a fresh process,
// and prints its cost and its peak resident bytes.
#pragma once

#include <stddef.h>

struct workload {
    const char *name; // NULL after the last
    double (*run)(size_t size);
    size_t size;
};

enum { MEGA = 1000 * 1000, FRAMES = 3000 };
enum { FEW_CLASSES = 8, MANY_CLASSES = 4096, FEW_FIELDS = 8, MANY_FIELDS = 128 };

double nanoseconds_now(void);
// Sorts the values, and returns the one that this share of them does not exceed.
double quantile(double *values, size_t count, double share);
// The median time of a few calls, in milliseconds, after one to warm up.
double milliseconds_of(void (*action)(void));
// Stops the program if a workload has lost objects, or could not run.
void require(int condition, const char *failure);
// Runs the workload that the first argument names, from the first list or the second.
int workloads_main(int argc, char **argv, const struct workload *first,
                   const struct workload *second);
