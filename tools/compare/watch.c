#include "watch.h"

#include "tools/common/support.h"

#include <fcntl.h>
#include <math.h>
#include <paths.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

// In seconds.
static const double WAKE_INTERVAL = 1;
static const double CLEAR_UP_INTERVAL = 0.02;
static const double GENTLE_PERIOD = 5;  // from SIGTERM to SIGKILL
static const double FORCED_PERIOD = 30; // from then to giving up

enum { LOG_SHOWN_BYTES = 2048, LOG_SHOWN_LINES = 10, LOG_KEPT_BYTES = 1 << 20, KIB = 1024 };

static int log_new(void) {
    int log = memory_file_new();
    fcntl(log, F_SETFL, O_APPEND);
    return log;
}

static off_t log_size(int log) {
    struct stat status = {0};
    fstat(log, &status);
    return status.st_size;
}

static void log_trim(int log) {
    off_t excess = log_size(log) - LOG_KEPT_BYTES;
    if (excess > 0) {
        fallocate(log, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, excess);
    }
}

void log_show(int log) {
    char text[LOG_SHOWN_BYTES];
    off_t excess = log_size(log) - LOG_SHOWN_BYTES;
    ssize_t end = pread(log, text, sizeof text, excess > 0 ? excess : 0);
    while (end > 0 && text[end - 1] == '\n') {
        end--;
    }
    ssize_t start = end;
    for (int lines = 0; start > 0; start--) {
        if (text[start - 1] == '\n' && ++lines == LOG_SHOWN_LINES) {
            break;
        }
    }
    while (start < end) {
        const char *newline = memchr(text + start, '\n', (size_t)(end - start));
        ssize_t length = newline ? newline - (text + start) : end - start;
        fprintf(stderr, "  | %.*s\n", (int)length, text + start);
        start += length + 1;
    }
}

void watch_start(struct watch *watch, struct board *board) {
    *watch =
        (struct watch){.sampler.board = board, .program_log = log_new(), .helper_log = log_new()};
    family_start(&watch->family);
}

void watch_start_program(struct watch *watch, const struct launch *launch) {
    watch->program = child_start(launch);
    watch->family.program = watch->program.process;
    watch->sampling = true;
    sampler_start(&watch->sampler);
}

void watch_start_helper(struct watch *watch, const char *command) {
    child_free(&watch->helper);
    (void)!ftruncate(watch->helper_log, 0);
    int nothing = open(_PATH_DEVNULL, O_RDONLY | O_CLOEXEC);
    watch->helper = child_start(&(struct launch){
        .path = _PATH_BSHELL,
        .arguments = (const char *[]){"sh", "-c", command, NULL},
        .environment = environ,
        .input = nothing,
        .output = watch->helper_log,
        .errors = watch->helper_log,
    });
    watch->family.helper = watch->helper.process;
    close(nothing);
}

static double watch_seconds(const struct watch *watch) {
    return clock_seconds(CLOCK_MONOTONIC) - watch->program.record->start;
}

void watch_sample(struct watch *watch) {
    struct sampler *sampler = &watch->sampler;
    sampler_sample(sampler, &watch->family, watch_seconds(watch));
    if (!watch->ending.chosen) {
        watch->ending = (struct ending){.resident = sampler->resident.last,
                                        .heap = sampler->heap.last,
                                        .live = sampler->live.last};
    }
}

static void program_stopped(struct watch *watch, int status) {
    enum stop stop = stop_classify(status);
    double start = clock_seconds(CLOCK_MONOTONIC);
    if (stop != STOP_IRRELEVANT && watch->sampling) {
        watch->ending.chosen &= stop != STOP_CHECKPOINT;
        watch->sampler.exact = stop == STOP_CHECKPOINT;
        watch_sample(watch);
        watch->sampler.exact = false;
        watch->ending.chosen |= stop == STOP_CHECKPOINT;
    }
    watch->held += clock_seconds(CLOCK_MONOTONIC) - start;
    child_resume(&watch->program, status);
}

static double time_seconds(struct timeval time) {
    return (double)time.tv_sec + (double)time.tv_usec * 1e-6;
}

static void process_ended(struct watch *watch, pid_t process, int status,
                          const struct rusage *usage) {
    struct child *child = process == watch->program.process  ? &watch->program
                          : process == watch->helper.process ? &watch->helper
                                                             : NULL;
    if (child && !child->ended) {
        child->end = clock_seconds(CLOCK_MONOTONIC);
        child->ended = true;
        child->status = status;
    }
    // An orphan that no scan has seen is the program's, unless a helper is at work too.
    const struct member *member = family_find(&watch->family, process);
    bool helper_at_work = watch->helper.process && !watch->helper.ended;
    if (child ? child == &watch->program
              : (member ? member->role == ROLE_PROGRAM : watch->sampling && !helper_at_work)) {
        watch->reaped.cpu += time_seconds(usage->ru_utime) + time_seconds(usage->ru_stime);
        watch->reaped.faults += (double)(usage->ru_minflt + usage->ru_majflt);
        watch->reaped_mark = fmax(watch->reaped_mark, (double)usage->ru_maxrss * KIB);
    }
}

static void watch_reap(struct watch *watch) {
    int status = 0;
    struct rusage usage;
    for (pid_t process = 0; (process = wait4(-1, &status, WNOHANG | WUNTRACED, &usage)) > 0;) {
        if (!WIFSTOPPED(status)) {
            process_ended(watch, process, status, &usage);
        } else if (process == watch->program.process) {
            program_stopped(watch, status);
        }
    }
}

// Returns the signal that ended the sleep, or 0.
static int watch_sleep(struct watch *watch, double seconds) {
    int number = signal_await(seconds);
    if (number == SIGCHLD) {
        watch_reap(watch);
    } else if (number == SIGCONT) {
        watch->suspended = true;
    } else if (number) {
        watch->interrupt = number;
    }
    return number;
}

// A server may leave its work to a daemon, and exit with 0.
static bool server_is_gone(struct watch *watch) {
    if (!watch->program.ended) {
        return false;
    }
    family_scan(&watch->family);
    for (size_t i = 0; i < watch->family.member_count; i++) {
        if (watch->family.members[i].role == ROLE_PROGRAM) {
            return watch->program.status != 0;
        }
    }
    return true;
}

enum wait_end watch_wait(struct watch *watch, const struct child *child, double deadline) {
    for (;;) {
        double left = fmin(deadline - clock_seconds(CLOCK_MONOTONIC), WAKE_INTERVAL);
        double to_sample = watch->sampling ? watch->sampler.due - watch_seconds(watch) : INFINITY;
        int number = watch_sleep(watch, fmin(left, to_sample));
        if (watch->interrupt) {
            return WAIT_INTERRUPTED;
        }
        if (number == SIGCHLD && child != &watch->program && server_is_gone(watch)) {
            return WAIT_SERVER_GONE;
        }
        if (child && child->ended) {
            return WAIT_ENDED;
        }
        if (clock_seconds(CLOCK_MONOTONIC) >= deadline) {
            return WAIT_TIMED_OUT;
        }
        if (watch->sampling && watch_seconds(watch) >= watch->sampler.due) {
            watch_sample(watch);
        }
        log_trim(watch->program_log);
        log_trim(watch->helper_log);
    }
}

struct usage watch_usage(struct watch *watch) {
    family_scan(&watch->family);
    struct usage usage = watch->reaped;
    for (size_t i = 0; i < watch->family.member_count; i++) {
        const struct member *member = &watch->family.members[i];
        struct process_facts facts;
        clockid_t clock = 0;
        if (member->role == ROLE_PROGRAM && process_facts_read(member->process, &facts) &&
            clock_getcpuclockid(member->process, &clock) == 0) {
            usage.cpu += clock_seconds(clock) + facts.reaped_cpu;
            usage.faults += facts.faults;
        }
    }
    return usage;
}

// Signals each process that is left, and tells whether there was one.
static bool watch_signal_all(struct watch *watch, int number) {
    family_scan(&watch->family);
    if (!watch->family.member_count) {
        family_scan(&watch->family); // one scan can miss a process that forks and exits
    }
    for (size_t i = 0; i < watch->family.member_count; i++) {
        kill(watch->family.members[i].process, number);
    }
    return watch->family.member_count > 0;
}

void watch_clear_up(struct watch *watch) {
    watch->sampling = false;
    double force = clock_seconds(CLOCK_MONOTONIC) + GENTLE_PERIOD;
    bool remain = watch_signal_all(watch, SIGTERM) && watch_signal_all(watch, SIGCONT);
    while (remain) {
        int number = watch_sleep(watch, CLEAR_UP_INTERVAL);
        double now = clock_seconds(CLOCK_MONOTONIC);
        if (number && number == watch->interrupt) {
            force = fmin(force, now);
        }
        remain = watch_signal_all(watch, now >= force ? SIGKILL : 0);
        if (remain && now >= force + FORCED_PERIOD) {
            complain("process %d cannot be stopped", watch->family.members[0].process);
            return;
        }
    }
}

void watch_free(struct watch *watch) {
    child_free(&watch->program);
    child_free(&watch->helper);
    sampler_free(&watch->sampler);
    family_free(&watch->family);
    close(watch->program_log);
    close(watch->helper_log);
}
