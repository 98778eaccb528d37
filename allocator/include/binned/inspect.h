// Reads and steers the heap of another process, which goes on running. Needs the permission to
// trace that process. In libbinned only.
#ifndef BND_INSPECT_H
#define BND_INSPECT_H

#include <binned/malloc.h>
#include <stdint.h>
#include <sys/types.h>

#ifdef __cplusplus
extern "C" {
#endif

// Each only ever grows.
typedef struct bnd_counters {
    uint64_t cache_misses;  // times that a thread's cache had no block to give
    uint64_t cache_flushes; // times that one passed blocks on
    uint64_t lock_waits;    // times that a thread found a lock of the heap taken
} bnd_counters;

enum { BND_INSPECT_CLASS_LIMIT = 64, BND_INSPECT_TEXT_SIZE = 4096 };

typedef struct bnd_inspection {
    bnd_stats totals;
    bnd_counters counters; // of all classes, and of the blocks too big for one
    size_t threads;        // that have a cache
    size_t sample_rate;    // 0 if it is not profiling, 1 if it records every block
    bool has_control;      // whether it takes commands
    size_t class_count;
    struct {
        bnd_class_stats stats;
        bnd_counters counters;
    } classes[BND_INSPECT_CLASS_LIMIT];
} bnd_inspection;

// Returns false with errno set to ESRCH (no such process), EPERM (not allowed to trace it),
// ENOENT (it does not use Binned) or EPROTO (it uses another version).
BND_API bool bnd_inspect(pid_t process, bnd_inspection *result);

typedef enum bnd_command {
    BND_COMMAND_TRIM = 1,
    BND_COMMAND_START,    // sampling; the argument is a rate such as "256K", "exact", or NULL
    BND_COMMAND_STOP,     // sampling
    BND_COMMAND_SNAPSHOT, // the argument is an absolute path, or NULL for the next numbered one
} bnd_command;

// Has a process that was started with BINNED_CONTROL=on carry out a command, and waits for that.
// `reply` gets one line for the user: what was done, or why not. Fails as bnd_inspect does, or
// with ENOTSUP (control is off), ETIMEDOUT (the process is stopped) or the command's own error.
BND_API bool bnd_inspect_command(pid_t process, bnd_command command, const char *argument,
                                 char reply[BND_INSPECT_TEXT_SIZE]);

#ifdef __cplusplus
}
#endif

#endif
