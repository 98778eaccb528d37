// Runs one program on several allocators, interleaved, and measures it from outside.
//
// A program chooses the moment of its "final" figures with raise(SIGSTOP) in its first process:
// it is measured while it stands still, and then continued. Otherwise they are taken as it exits,
// or, for a server, when the load ends.
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct allocator {
    const char *name;
    const char *library;            // to preload; NULL for glibc
    const char *const *environment; // "NAME=VALUE" up to a NULL, for this allocator alone; or NULL
    bool inert;                     // the library has no malloc, on purpose: an empty one
};

// Fills in "binned", "glibc", "jemalloc", "mimalloc" or "tcmalloc". False if it is not installed.
bool allocator_find(const char *name, struct allocator *allocator);

struct comparison {
    const char *const *arguments;       // the program, looked up in PATH, and so on up to a NULL
    const char *const *environment;     // "NAME=VALUE" up to a NULL, for every allocator; or NULL
    const struct allocator *allocators; // results come in this order
    size_t allocator_count;
    size_t runs;         // timed runs on each allocator
    bool skip_live;      // leaves out the one further run on each that counts live bytes
    const char *input;   // a file for each run's standard input; NULL for none
    const char *output;  // a file that each run's standard output replaces; NULL drops it
    int expected_status; // any other exit status fails the comparison
    double timeout;      // seconds that any one step of a run may take; 0 for no limit
    const char *prepare; // a shell command to run before each run; or NULL
    const char *load;    // a shell command to time, which makes the program a server; or NULL
    const char *ready;   // with `load`: a shell command, repeated until it succeeds
    const char *label;   // starts the progress line that a terminal shows; or NULL
};

// Times are in seconds and memory is in bytes. Child processes count.
enum metric {
    METRIC_WALL,
    METRIC_CPU,
    METRIC_FAULTS,
    METRIC_PEAK_RESIDENT,
    METRIC_MEAN_RESIDENT,
    METRIC_FINAL_RESIDENT,
    METRIC_PEAK_HEAP, // "heap" is anonymous resident memory: no code, no mapped files
    METRIC_FINAL_HEAP,
    METRIC_PEAK_LIVE, // this one and those below it are NAN with `skip_live`
    METRIC_FINAL_LIVE,
    METRIC_PEAK_FRAGMENTATION,  // heap / live; NAN when nothing is live
    METRIC_FINAL_FRAGMENTATION, // the same
    METRIC_FINAL_WASTE,         // heap - live
    METRIC_COUNT
};

struct summary {
    double median;
    double low;     // the least of the values
    double high;    // the greatest
    double spread;  // half the range between the quartiles, as a share of the median
    double *values; // in the order of the runs
    size_t count;   // of values: 1 for live bytes, 0 for what was not measured
};

// Whether the two differ by more than noise. Never true with fewer than SUMMARY_FEWEST_RUNS.
bool summary_differs(const struct summary *a, const struct summary *b);
enum { SUMMARY_FEWEST_RUNS = 4 };

struct series {
    struct series_point {
        double seconds; // since the program started
        double bytes;
    } * points;
    size_t count;
};

struct result {
    struct summary metrics[METRIC_COUNT];
    struct series resident; // of the run with the median wall time
    struct series live;     // of the run that counted live bytes, which is slower
    char *unreached;        // a process in that run that did not use the preloaded malloc; or NULL
};

// Returns one result for each allocator, or NULL after printing why not. Leaves no process behind,
// and reaps any child of the caller that ends. An interrupt ends the caller, after clearing up.
struct result *comparison_run(const struct comparison *comparison);
void results_free(struct result *results, size_t count);
