// Watches over the processes of one run: waits for them, has them sampled, and clears them up.
#pragma once

#include "child.h"
#include "sampler.h"

struct usage {
    double cpu;    // seconds
    double faults; // minor and major
};

// The figures of the moment that counts as the end.
struct ending {
    double resident, heap, live;
    bool chosen; // by the program, so later samples leave it alone
};

struct watch {
    struct family family;
    struct sampler sampler;
    struct child program;
    struct child helper; // the latest
    int program_log;     // what the program prints, of which only the end is kept
    int helper_log;
    bool sampling;
    struct ending ending;
    struct usage reaped; // of the program's processes that we have waited for
    double reaped_mark;  // the most that one of them had resident
    double held;         // seconds for which we kept the program stopped
    int interrupt;       // the signal that asks us to end; or 0
    bool suspended;      // we were stopped for a while, so the times are wrong
};

void watch_start(struct watch *watch, struct board *board);
void watch_start_program(struct watch *watch, const struct launch *launch);
void watch_start_helper(struct watch *watch, const char *command);

enum wait_end { WAIT_ENDED, WAIT_SERVER_GONE, WAIT_TIMED_OUT, WAIT_INTERRUPTED };
// Waits for the program or the helper, or with NULL for the deadline, which is on CLOCK_MONOTONIC.
enum wait_end watch_wait(struct watch *watch, const struct child *child, double deadline);

void watch_sample(struct watch *watch);
// What the program's processes, ended or not, have used so far.
struct usage watch_usage(struct watch *watch);

// Ends every process of the run, gently at first.
void watch_clear_up(struct watch *watch);
void watch_free(struct watch *watch);

// Shows the last lines of a log on stderr.
void log_show(int log);
