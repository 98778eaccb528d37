// The profiler's place in the life of the process.
//
// Lock order: start, rate, snapshot, the loader's, sites, ledger, peak, store, and then the heap's
// own. No lock is held while a stack is taken.
#pragma once

#include "allocator/base.h"

#include <binned/profile.h>

// What the other copies of the allocator call: see owner.h. An int is 0 or an error number.
struct profile_calls {
    int (*start)(size_t rate);
    void (*stop)(void);
    int (*snapshot)(const char *reason, const char *path, char *written);
    int (*report)(int descriptor, bnd_report_format format);
    const _Atomic bool *is_running;
    bool (*offer)(const void *block, size_t size, const char *class_name);
    void (*forget)(const void *block);
    void (*count_arena_chunk)(ptrdiff_t bytes);
    void (*set_class_lister)(bnd_private_class_lister *lister);
};

extern HIDDEN const struct profile_calls profile_calls;

int profile_start(size_t rate);
void profile_stop(void);

// Starts sampling if the options name a profile. Loads libunwind then, which allocates.
void profile_start_if_asked(void);
// That, and the thread and signal handler that they ask for.
void profile_follow_options(void);
// From the library's destructor.
void profile_end(void);

// While there are other threads: before the heap's locks are taken, and after they are dropped.
void profile_fork_prepare(void);
void profile_fork_resume(bool in_child);
// In every child.
void profile_restart_after_fork(void);
