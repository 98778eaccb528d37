// Opt-in threads. They take none of the program's signals, and never keep its process alive.
#pragma once

#include "base.h"

struct background_job {
    const char *name;        // of the thread
    bool (*is_wanted)(void); // the thread ends when it is not
    void (*step)(void);      // sleeps for a tenth of a second at most
    _Atomic bool *is_running;
};

// Starts the job's thread, if it is wanted and not running.
void background_follow(const struct background_job *job);
void background_restart_after_fork(const struct background_job *job);
// Called by each thread that ends with a cache.
void background_note_ending(void);
