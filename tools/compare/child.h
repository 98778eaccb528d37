// Starts processes, each in a session of its own, and waits for the signals that concern them.
#pragma once

#include <stdbool.h>
#include <sys/types.h>

// Between these two, interrupts only arrive through signal_await, and orphans become our children.
void supervision_begin(void);
void supervision_end(void);
// Returns SIGCHLD, SIGCONT or an interrupt, or 0 once the time has passed.
int signal_await(double seconds);

struct launch {
    const char *path;
    const char *const *arguments;
    char *const *environment;
    int input, output, errors; // its three standard descriptors
    bool stop_at_exit;         // through ptrace, where that is allowed
};

// What the child notes just before and after exec, in memory that it shares with us.
struct launch_record {
    double start; // on CLOCK_MONOTONIC, so that the cost of fork is left out
    int error;    // why exec failed; or 0
};

struct child {
    pid_t process;
    volatile struct launch_record *record;
    bool ended;
    int status;       // as from wait, once it has ended
    double end;       // when that was, on CLOCK_MONOTONIC
    unsigned signals; // how many we have passed on to it
};

struct child child_start(const struct launch *launch);

enum stop { STOP_IRRELEVANT, STOP_EXITING, STOP_CHECKPOINT };
enum stop stop_classify(int status);
// Lets a child go on from the stop that wait reported.
void child_resume(struct child *child, int status);

// "exited with status 1", say. The caller frees it.
char *child_describe_end(const struct child *child);
void child_free(struct child *child);
