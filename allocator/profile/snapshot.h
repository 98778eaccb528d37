// Takes snapshots, one at a time, and names their files.
#pragma once

#include "allocator/base.h"

#include <binned/profile.h>
#include <limits.h>
#include <sys/types.h>

// What the writers need to know of the snapshot that is being taken.
struct occasion {
    const char *reason;
    uint64_t time;       // in milliseconds since 1970
    pid_t process;       // not this one in a child that stands in for it: see leaks.c
    bool omits_runtimes; // their own blocks
    bnd_report_format format;
};

extern HIDDEN struct occasion occasion;

// These return 0 or an error number. A NULL path takes the next numbered name. `written`, unless
// NULL, gets the path.
int snapshot_take(const char *reason, const char *path, char written[PATH_MAX]);
int snapshot_report(int descriptor, bnd_report_format format);
// The snapshot at exit, and the final one of the peak.
int snapshot_take_last(pid_t process, bool omits_runtimes);

// For the snapshots that have no caller to return an error to.
void snapshot_take_peak(void);
void snapshot_warn(int error);

// Settles the name that this process's files start with.
void snapshot_choose_stem(void);
void snapshot_restart_after_fork(bool keeps_stem);
