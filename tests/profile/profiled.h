// Runs programs under the profiler, and reads what it wrote as another tool would.
#pragma once

#include "tests/support/shell.h"

#include <criterion/criterion.h>
#include <stdint.h>

#define PROGRAMS BUILD_DIR "/tests/profiled/"
#define SHIM BUILD_DIR "/libbinned-malloc.so"
// Starts a command. The process writes to "heap", and any others to "heap.PID".
#define PROFILED "exec env LD_PRELOAD=" SHIM " BINNED_PROFILE=heap BINNED_PROFILE_PID=$$ "
#define EXACT PROFILED "BINNED_PROFILE_EXACT=on "
#define SUBJECT PROGRAMS "subject "

// The standard output of a command that must succeed.
#define run(...) output_of(shell(__VA_ARGS__))
const char *output_of(struct shell_result result);
// The number that a jq filter gives.
double figure(const char *file, const char *filter);

struct holding {
    double blocks;
    double bytes;
    double pinned;
};

struct record {
    struct holding held; // scaled
    char *function;      // of its innermost frame
    char *caller;        // of the next
    char *class_name;    // or NULL
};

struct heap {
    struct record *records;
    size_t count;
    struct holding total;
};

// Fails the test unless the file is whole.
struct heap heap_read(const char *file);
struct holding held_by(struct heap heap, const char *function);

#define expect_held(heap, function, block_count, byte_count)                                   \
    cr_expect(held_by(heap, function).blocks == (double)(block_count) &&                       \
                  held_by(heap, function).bytes == (double)(byte_count),                       \
              "%s holds %.0f blocks and %.0f bytes", function, held_by(heap, function).blocks, \
              held_by(heap, function).bytes)
#define expect_near(actual, expected, share)                                                    \
    cr_expect_float_eq(actual, expected, (expected) * (share), "%s is %.0f, not %.0f", #actual, \
                       (double)(actual), (double)(expected))
