#include "comparison.h"

#include "child.h"
#include "environment.h"
#include "summary.h"
#include "tools/common/library.h"
#include "tools/common/program.h"
#include "tools/common/support.h"
#include "trial.h"

#include <errno.h>
#include <gnu/lib-names.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum trial_kind { TRIAL_CHECK, TRIAL_LIVE, TRIAL_TIMED };

struct session {
    const struct comparison *comparison;
    char *program;          // its path
    char *meter;            // as LD_PRELOAD names it
    struct result *results; // one for each allocator
    struct series *series;  // of each allocator's timed runs, until the median one is known
    double timed_start;     // when the first timed run began
};

// The meter opens it through our descriptor, so it is never left behind and the program holds none.
static struct board *board_new(int file, const char *library, bool check_only) {
    struct board *board = MAP_FAILED;
    if (ftruncate(file, sizeof *board) == 0) {
        board = mmap(NULL, sizeof *board, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    }
    if (board == MAP_FAILED) {
        fail("cannot share memory with the program: %s", strerror(errno));
    }
    board->version = BOARD_VERSION;
    board->check_only = check_only;
    snprintf(board->library, sizeof board->library, "%s", library);
    return board;
}

static bool session_trial(const struct session *session, size_t index, enum trial_kind kind,
                          struct measurement *measurement) {
    const struct comparison *comparison = session->comparison;
    const struct allocator *allocator = &comparison->allocators[index];
    // Preloading libc puts its malloc first, even in a program that is linked to another.
    char *library = library_preload_path(allocator->library ? allocator->library : LIBC_SO);
    struct trial trial = {
        .comparison = comparison,
        .allocator = allocator,
        .program = session->program,
        .input = comparison->input,
        .environment = environment_new(comparison, allocator,
                                       kind == TRIAL_TIMED ? NULL : session->meter, library),
    };
    int board_file = kind == TRIAL_TIMED ? -1 : memory_file_new();
    if (board_file >= 0) {
        trial.board = board_new(board_file, library, kind == TRIAL_CHECK);
        char *assignment = text_format(BOARD_VARIABLE "=/proc/%d/fd/%d", getpid(), board_file);
        environment_set(&trial.environment, assignment);
        free(assignment);
    }
    bool good = kind == TRIAL_CHECK ? trial_check_takeover(&trial) : trial_run(&trial, measurement);
    if (board_file >= 0) {
        munmap(trial.board, sizeof *trial.board);
        close(board_file);
    }
    environment_free(trial.environment);
    free(library);
    return good;
}

static void session_progress(const struct session *session, size_t index, const char *step) {
    const char *label = session->comparison->label;
    char *line = text_format("%s%s%s: %s", label ? label : "", label ? " on " : "",
                             session->comparison->allocators[index].name, step);
    progress_show(line);
    free(line);
}

static void result_add(struct result *result, const struct measurement *measurement) {
    for (int metric = 0; metric < METRIC_COUNT; metric++) {
        summary_add(&result->metrics[metric], measurement->values[metric]);
    }
}

static bool session_check(const struct session *session) {
    for (size_t i = 0; i < session->comparison->allocator_count; i++) {
        if (!session_trial(session, i, TRIAL_CHECK, NULL)) {
            return false;
        }
    }
    return true;
}

// These come first, so they also fill the page cache for the timed runs.
static bool session_count_live(struct session *session) {
    for (size_t i = 0; i < session->comparison->allocator_count; i++) {
        session_progress(session, i, "counting live bytes");
        struct measurement measurement;
        if (!session_trial(session, i, TRIAL_LIVE, &measurement)) {
            return false;
        }
        struct result *result = &session->results[i];
        result_add(result, &measurement);
        result->live = measurement.series;
        result->unreached = *measurement.unmetered ? text_format("%s", measurement.unmetered) : 0;
    }
    return true;
}

static void timed_progress(const struct session *session, size_t index, size_t done) {
    const struct comparison *comparison = session->comparison;
    size_t left = comparison->runs * comparison->allocator_count - done;
    double each = (clock_seconds(CLOCK_MONOTONIC) - session->timed_start) / (double)(done + !done);
    char *estimate = text_format(", about %.0f s left", ceil(each * (double)left));
    char *step = text_format("run %zu of %zu%s", done / comparison->allocator_count + 1,
                             comparison->runs, done ? estimate : "");
    session_progress(session, index, step);
    free(step);
    free(estimate);
}

static bool session_time(struct session *session) {
    size_t count = session->comparison->allocator_count;
    size_t runs = session->comparison->runs;
    session->timed_start = clock_seconds(CLOCK_MONOTONIC);
    for (size_t done = 0; done < runs * count; done++) {
        // Each round starts one further on, so that no allocator always has the same place.
        size_t run = done / count;
        size_t index = (done + run) % count;
        timed_progress(session, index, done);
        struct measurement measurement;
        if (!session_trial(session, index, TRIAL_TIMED, &measurement)) {
            return false;
        }
        result_add(&session->results[index], &measurement);
        session->series[index * runs + run] = measurement.series;
    }
    return true;
}

static void fragmentation_derive(struct summary *metrics) {
    const struct summary *peak = &metrics[METRIC_PEAK_HEAP];
    const struct summary *final = &metrics[METRIC_FINAL_HEAP];
    double peak_live = metrics[METRIC_PEAK_LIVE].count ? *metrics[METRIC_PEAK_LIVE].values : NAN;
    double final_live = metrics[METRIC_FINAL_LIVE].count ? *metrics[METRIC_FINAL_LIVE].values : NAN;
    for (size_t run = 0; run < peak->count && peak_live > 0; run++) {
        summary_add(&metrics[METRIC_PEAK_FRAGMENTATION], peak->values[run] / peak_live);
    }
    for (size_t run = 0; run < final->count; run++) {
        double heap = final->values[run];
        summary_add(&metrics[METRIC_FINAL_FRAGMENTATION], final_live > 0 ? heap / final_live : NAN);
        summary_add(&metrics[METRIC_FINAL_WASTE], heap - final_live);
    }
}

// Moves the series of the median run into the result.
static void result_finish(struct result *result, struct series *series) {
    fragmentation_derive(result->metrics);
    for (int metric = 0; metric < METRIC_COUNT; metric++) {
        summary_finish(&result->metrics[metric]);
    }
    const struct summary *wall = &result->metrics[METRIC_WALL];
    size_t nearest = 0;
    for (size_t run = 1; run < wall->count; run++) {
        if (fabs(wall->values[run] - wall->median) < fabs(wall->values[nearest] - wall->median)) {
            nearest = run;
        }
    }
    result->resident = series[nearest];
    series[nearest] = (struct series){0};
}

static bool session_locate(struct session *session) {
    const char *name = session->comparison->arguments[0];
    session->program = program_find(name);
    if (!session->program) {
        complain("cannot run %s: %s", name, strerror(errno));
        return false;
    }
    char *obstacle = program_preload_obstacle(session->program);
    if (obstacle) {
        complain("%s, so its allocator cannot be replaced", obstacle);
        free(obstacle);
        return false;
    }
    char *meter = library_find_own(METER_FILE);
    if (!meter) {
        complain("cannot find " METER_FILE ", which is built and installed with this command");
        return false;
    }
    session->meter = library_preload_path(meter);
    free(meter);
    return true;
}

struct result *comparison_run(const struct comparison *comparison) {
    size_t count = comparison->allocator_count;
    struct session session = {
        .comparison = comparison,
        .results = array_new(count, sizeof *session.results),
        .series = array_new(count * comparison->runs, sizeof *session.series),
    };
    supervision_begin();
    bool good = session_locate(&session) && session_check(&session) &&
                (comparison->skip_live || session_count_live(&session)) && session_time(&session);
    progress_clear();
    supervision_end();

    for (size_t i = 0; good && i < count; i++) {
        result_finish(&session.results[i], &session.series[i * comparison->runs]);
    }
    for (size_t i = 0; i < count * comparison->runs; i++) {
        free(session.series[i].points);
    }
    free(session.series);
    free(session.program);
    free(session.meter);
    if (!good) {
        results_free(session.results, count);
        return NULL;
    }
    return session.results;
}

void results_free(struct result *results, size_t count) {
    for (size_t i = 0; results && i < count; i++) {
        for (int metric = 0; metric < METRIC_COUNT; metric++) {
            free(results[i].metrics[metric].values);
        }
        free(results[i].resident.points);
        free(results[i].live.points);
        free(results[i].unreached);
    }
    free(results);
}
