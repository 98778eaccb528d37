#include "snapshot.h"

#include "allocator/message.h"
#include "allocator/options.h"
#include "allocator/os_syscall.h"
#include "allocator/process.h"
#include "heap_file.h"
#include "output.h"
#include "peak.h"
#include "report.h"
#include "sampler.h"
#include "survey.h"

#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define NAME_ATTEMPTS 10000
#define SUFFIX_MAX 32
#define PEAK_SUFFIX ".peak"
#define NUMBERED_SUFFIX ".snap-%04zu"

struct occasion occasion;

static struct {
    struct lock lock;
    pid_t stem_process;   // whose the stem is; 0 before it is chosen
    size_t last_number;   // of the numbered snapshots
    bool has_peak_report; // on disk
    _Atomic int warned;   // the last error that was reported
} snapshots;

LARGE struct {
    char source[PATH_MAX]; // the option that the stem was made from
    char stem[PATH_MAX + SUFFIX_MAX];
    char profile[PATH_MAX + 2 * SUFFIX_MAX];
} snapshot_names;

static const char *name_with(const char *suffix) {
    snprintf(snapshot_names.profile, sizeof snapshot_names.profile, "%s%.*s", snapshot_names.stem,
             SUFFIX_MAX - 1, suffix);
    return snapshot_names.profile;
}

static const char *name_numbered(size_t number) {
    char suffix[SUFFIX_MAX];
    snprintf(suffix, sizeof suffix, NUMBERED_SUFFIX, number);
    return name_with(suffix);
}

// A process id comes round again, or is the same in every container.
static void stem_choose(void) {
    const char *path = options_path(OPTION_PROFILE);
    if (snapshots.stem_process && !strcmp(path, snapshot_names.source)) {
        return;
    }
    pid_t process = snapshots.stem_process = getpid();
    snapshots.last_number = 0;
    snapshots.has_peak_report = false;
    snprintf(snapshot_names.source, sizeof snapshot_names.source, "%s", path);
    snprintf(snapshot_names.stem, sizeof snapshot_names.stem, "%s", path);
    bool is_taken = option_get(OPTION_PROFILE_PID) != (size_t)process;
    for (int attempt = 1; is_taken && attempt < NAME_ATTEMPTS; attempt++) {
        snprintf(snapshot_names.stem, sizeof snapshot_names.stem, "%s.%d%.0d", path, (int)process,
                 attempt > 1 ? -attempt : 0);
        is_taken = output_file_exists(name_with("")) || output_file_exists(name_numbered(1)) ||
                   output_file_exists(name_with(PEAK_SUFFIX));
    }
}

static void snapshot_enter(void) {
    process_start_heap();
    sampler_hush();
    lock_acquire(&snapshots.lock);
}

static void snapshot_leave(void) {
    lock_release(&snapshots.lock);
    sampler_unhush();
}

static void occasion_set(const char *reason) {
    struct timespec now = {0};
    os_syscall(SYS_clock_gettime, CLOCK_REALTIME, (uintptr_t)&now, 0, 0, 0, 0);
    occasion = (struct occasion){
        .reason = reason,
        .time = (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000,
        .process = getpid(),
    };
}

static void json_write(void) {
    occasion.format = BND_REPORT_JSON;
    report_write();
}

static void text_write(void) {
    occasion.format = BND_REPORT_TEXT;
    report_write();
}

// The profile comes last, so that whoever finds it also finds its reports.
static int files_write(const char *path) {
    const struct output_file files[] = {
        {".json", json_write}, {".txt", text_write}, {"", heap_file_write}};
    survey_sites();
    report_prepare();
    return output_to_files(path, files, COUNT_OF(files));
}

static const char *name_next(void) {
    stem_choose();
    while (output_file_exists(name_numbered(++snapshots.last_number))) {
    }
    return snapshot_names.profile;
}

int snapshot_take(const char *reason, const char *path, char written[PATH_MAX]) {
    snapshot_enter();
    path = path || !option_get(OPTION_PROFILE) ? path : name_next();
    int error = !path || !*path ? EINVAL : strlen(path) >= PATH_MAX ? ENAMETOOLONG : 0;
    if (!error) {
        occasion_set(reason);
        error = output_check_path(path);
        error = error ? error : files_write(path);
    }
    if (written) {
        snprintf(written, PATH_MAX, "%.*s", PATH_MAX - 1, path ? path : "");
    }
    snapshot_leave();
    return error;
}

int snapshot_report(int descriptor, bnd_report_format format) {
    snapshot_enter();
    occasion_set("call");
    occasion.format = format;
    survey_sites();
    report_prepare();
    int error = output_to_descriptor(descriptor, report_write);
    snapshot_leave();
    return error;
}

static int peak_write(void) {
    int error = files_write(name_with(PEAK_SUFFIX));
    peak_keep_pins();
    snapshots.has_peak_report = !error;
    return error;
}

// Inside malloc, which must not wait for another snapshot's disk.
void snapshot_take_peak(void) {
    if (option_get(OPTION_PROFILE) && lock_try(&snapshots.lock)) {
        stem_choose();
        occasion_set("peak");
        int error = peak_write();
        lock_release(&snapshots.lock);
        snapshot_warn(error);
    }
}

// The last step's report stays, and the profile becomes that of the very peak.
static int peak_write_last(void) {
    int error = snapshots.has_peak_report ? 0 : peak_write();
    peak_recall();
    return error ? error
                 : output_to_files(name_with(PEAK_SUFFIX),
                                   &(struct output_file){"", heap_file_write}, 1);
}

int snapshot_take_last(pid_t process, bool omits_runtimes) {
    snapshot_enter();
    stem_choose();
    occasion_set("peak");
    occasion.process = process;
    int peak_error = peak_is_followed ? peak_write_last() : 0;
    occasion.reason = "exit";
    occasion.omits_runtimes = omits_runtimes;
    int error = output_check_path(name_with(""));
    error = error ? error : files_write(name_with(""));
    snapshot_leave();
    return error ? error : peak_error;
}

// A full disk is said once, not at each interval.
void snapshot_warn(int error) {
    if (atomic_exchange(&snapshots.warned, error) != error && error) {
        message_warn("cannot write the profile %s: %s", snapshot_names.stem,
                     strerrordesc_np(error));
    }
}

void snapshot_choose_stem(void) {
    snapshot_enter();
    stem_choose();
    snapshot_leave();
}

// Another thread may have been taking one. All that it was changing is set anew by the next.
void snapshot_restart_after_fork(bool keeps_stem) {
    if (relaxed_load(&snapshots.lock.state) || snapshots.stem_process) {
        snapshots.lock = (struct lock){0};
        snapshots.stem_process = keeps_stem ? snapshots.stem_process : 0;
    }
}
