#include "trial.h"

#include "tools/common/support.h"
#include "watch.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <paths.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

// In seconds.
static const double READY_INTERVAL = 0.02;
static const double READY_TIMEOUT = 60; // unless the comparison has its own

static double deadline_after(double seconds) {
    return seconds > 0 ? clock_seconds(CLOCK_MONOTONIC) + seconds : INFINITY;
}

static int file_open(const char *path, int flags) {
    int file = open(path ? path : _PATH_DEVNULL, flags | O_CLOEXEC, 0666);
    if (file < 0) {
        complain("cannot open %s: %s", path, strerror(errno));
    }
    return file;
}

static bool program_start(const struct trial *trial, struct watch *watch) {
    const struct comparison *comparison = trial->comparison;
    int input = file_open(trial->input, O_RDONLY);
    int output = file_open(comparison->output, O_WRONLY | O_CREAT | O_TRUNC);
    bool opened = input >= 0 && output >= 0;
    if (opened) {
        // Servers often report their failures on standard output.
        bool log_output = comparison->load && !comparison->output;
        watch_start_program(watch, &(struct launch){
                                       .path = trial->program,
                                       .arguments = comparison->arguments,
                                       .environment = trial->environment,
                                       .input = input,
                                       .output = log_output ? watch->program_log : output,
                                       .errors = watch->program_log,
                                       .stop_at_exit = !comparison->load,
                                   });
    }
    close(input);
    close(output);
    return opened;
}

// Says how a step went wrong, with the last lines that it printed. Always returns false.
static bool failure_report(const struct trial *trial, const struct watch *watch, const char *step,
                           const struct child *child, enum wait_end end) {
    if (end == WAIT_INTERRUPTED) {
        return false;
    }
    if (end == WAIT_SERVER_GONE) {
        step = "the server";
        child = &watch->program;
    }
    char *how = end == WAIT_TIMED_OUT ? text_format("timed out") : child_describe_end(child);
    complain("on %s%s, %s %s%s", trial->allocator->name,
             trial->board && !trial->board->check_only ? ", while counting live bytes" : "", step,
             how, end == WAIT_SERVER_GONE ? " before the load was done" : "");
    free(how);
    log_show(child == &watch->program ? watch->program_log : watch->helper_log);
    return false;
}

static bool step_await(const struct trial *trial, struct watch *watch, const char *step,
                       const struct child *child, int expected_status) {
    enum wait_end end = watch_wait(watch, child, deadline_after(trial->comparison->timeout));
    bool good = end == WAIT_ENDED && !child->record->error && WIFEXITED(child->status) &&
                WEXITSTATUS(child->status) == expected_status;
    return good || failure_report(trial, watch, step, child, end);
}

static bool helper_run(const struct trial *trial, struct watch *watch, const char *step,
                       const char *command) {
    watch_start_helper(watch, command);
    bool good = step_await(trial, watch, step, &watch->helper, 0);
    family_scan(&watch->family); // so that what it left running is not taken for the program's
    return good;
}

static bool ready_await(const struct trial *trial, struct watch *watch) {
    double timeout = trial->comparison->timeout;
    double deadline = deadline_after(timeout > 0 ? timeout : READY_TIMEOUT);
    enum wait_end end = WAIT_TIMED_OUT;
    while (end == WAIT_TIMED_OUT && clock_seconds(CLOCK_MONOTONIC) < deadline) {
        watch_start_helper(watch, trial->comparison->ready);
        end = watch_wait(watch, &watch->helper, deadline);
        family_scan(&watch->family);
        if (end == WAIT_ENDED && watch->helper.status == 0) {
            return true;
        }
        if (end == WAIT_ENDED) {
            end = watch_wait(watch, NULL, deadline_after(READY_INTERVAL));
        }
    }
    return failure_report(trial, watch, "waiting for --ready", &watch->helper, end);
}

static void usage_note(struct measurement *measurement, double wall, struct usage before,
                       struct usage after) {
    measurement->values[METRIC_WALL] = wall;
    measurement->values[METRIC_CPU] = fmax(after.cpu - before.cpu, 0);
    measurement->values[METRIC_FAULTS] = fmax(after.faults - before.faults, 0);
}

static bool server_measure(const struct trial *trial, struct watch *watch,
                           struct measurement *measurement) {
    if (trial->comparison->ready && !ready_await(trial, watch)) {
        return false;
    }
    watch_sample(watch);
    gauge_restart_mean(&watch->sampler.resident);
    struct usage before = watch_usage(watch);
    if (!helper_run(trial, watch, "--load", trial->comparison->load)) {
        return false;
    }
    usage_note(measurement, watch->helper.end - watch->helper.record->start, before,
               watch_usage(watch));
    watch_sample(watch);
    return true;
}

static bool batch_measure(const struct trial *trial, struct watch *watch,
                          struct measurement *measurement) {
    const struct child *program = &watch->program;
    if (!step_await(trial, watch, trial->comparison->arguments[0], program,
                    trial->comparison->expected_status)) {
        return false;
    }
    usage_note(measurement, program->end - program->record->start - watch->held, (struct usage){0},
               watch_usage(watch));
    return true;
}

static void memory_note(struct watch *watch, struct measurement *measurement) {
    // The kernel's mark for the program covers its time as a copy of us, before exec.
    struct process_memory own = {0};
    process_memory_read(getpid(), &own);
    struct sampler *sampler = &watch->sampler;
    bool sampled = sampler->resident.series.count > 0;
    sampler_finish(sampler, watch->reaped_mark > own.resident || !sampled ? watch->reaped_mark : 0);

    double *values = measurement->values;
    struct gauge *plotted = sampler->board ? &sampler->live : &sampler->resident;
    if (sampler->board) {
        values[METRIC_WALL] = values[METRIC_CPU] = values[METRIC_FAULTS] = NAN;
        values[METRIC_PEAK_LIVE] = sampler->live.peak;
        values[METRIC_FINAL_LIVE] = sampler->live.series.count ? watch->ending.live : NAN;
    } else {
        values[METRIC_PEAK_RESIDENT] = sampler->resident.peak;
    }
    if (sampled) {
        values[METRIC_MEAN_RESIDENT] = gauge_mean(&sampler->resident);
        values[METRIC_FINAL_RESIDENT] = watch->ending.resident;
        values[METRIC_PEAK_HEAP] = sampler->heap.peak;
        values[METRIC_FINAL_HEAP] = watch->ending.heap;
    }
    measurement->series = plotted->series;
    plotted->series = (struct series){0};
    memcpy(measurement->unmetered, sampler->unmetered, sizeof measurement->unmetered);
}

static void trial_end(struct watch *watch) {
    watch_clear_up(watch);
    int interrupt = watch->interrupt;
    watch_free(watch);
    if (interrupt) {
        complain("interrupted; the program has been stopped");
        supervision_end();
        raise(interrupt);
        exit(STATUS_OWN_FAILURE);
    }
}

bool trial_run(const struct trial *trial, struct measurement *measurement) {
    const struct comparison *comparison = trial->comparison;
    for (;;) {
        *measurement = (struct measurement){0};
        for (int metric = 0; metric < METRIC_COUNT; metric++) {
            measurement->values[metric] = NAN;
        }
        struct watch watch;
        watch_start(&watch, trial->board);
        bool good =
            (!comparison->prepare || helper_run(trial, &watch, "--prepare", comparison->prepare)) &&
            program_start(trial, &watch) &&
            (comparison->load ? server_measure : batch_measure)(trial, &watch, measurement);
        bool repeat = good && watch.suspended && !trial->board;
        if (good && !repeat) {
            memory_note(&watch, measurement);
        }
        trial_end(&watch);
        if (!repeat) {
            return good;
        }
    }
}

static bool takeover_report(const struct trial *trial, const struct watch *watch) {
    const char *name = trial->allocator->name;
    const char *library = trial->allocator->library ? trial->allocator->library : "libc";
    switch (trial->board->takeover) {
    case TAKEOVER_DONE:
        return true;
    case TAKEOVER_UNKNOWN:
        return failure_report(trial, watch, "before main, the program", &watch->program,
                              WAIT_ENDED);
    case TAKEOVER_NOT_LOADED:
        complain("%s: %s cannot be preloaded", name, library);
        log_show(watch->program_log);
        return false;
    case TAKEOVER_PROGRAM_HAS_OWN:
        complain("%s has a malloc of its own, which no preloaded library can replace",
                 trial->program);
        return false;
    case TAKEOVER_OTHER_LIBRARY:
        if (!trial->allocator->inert) {
            complain("%s did not take over malloc: with %s preloaded, it comes from %s", name,
                     library, trial->board->owner);
        }
        return trial->allocator->inert;
    case TAKEOVER_PASSES_TO_GLIBC:
        complain("%s did not take over malloc: %s passes the calls on to glibc", name, library);
        return false;
    }
    return false;
}

bool trial_check_takeover(const struct trial *trial) {
    struct comparison plain = {.arguments = trial->comparison->arguments};
    struct trial check = *trial;
    check.comparison = &plain;
    struct watch watch;
    watch_start(&watch, trial->board);
    bool good = program_start(&check, &watch);
    if (good) {
        enum wait_end end = watch_wait(&watch, &watch.program, deadline_after(READY_TIMEOUT));
        good = end == WAIT_ENDED
                   ? takeover_report(trial, &watch)
                   : failure_report(trial, &watch, "starting the program", &watch.program, end);
    }
    trial_end(&watch);
    return good;
}
