#include "exit_report.h"

#include "error_output.h"
#include "message.h"
#include "options.h"
#include "stats.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

// Above the descriptors that programs and shells pick by number.
#define COPY_MIN 200
// A process id comes round again, or is the same in every container.
#define NAME_ATTEMPTS 10000

// Of the first stderr; 0 if there is none.
static _Atomic int stderr_copy;

void exit_report_follow_option(void) {
    if (option_get(OPTION_STATS) && !atomic_load(&stderr_copy) &&
        error_output_is_original(STDERR_FILENO)) {
        int copy = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, COPY_MIN);
        atomic_store(&stderr_copy, copy > 0 ? copy : 0);
    }
}

// The program may have closed the copy too, and used its number.
static bool copy_is_open(void) {
    return atomic_load(&stderr_copy) && error_output_is_original(atomic_load(&stderr_copy));
}

void exit_report_let_go_after_fork(void) {
    if (copy_is_open()) {
        close(atomic_exchange(&stderr_copy, 0));
    }
}

static int report_descriptor(void) {
    if (copy_is_open()) {
        return atomic_load(&stderr_copy);
    }
    return error_output_is_original(STDERR_FILENO) ? STDERR_FILENO : -1;
}

static void write_file(void) {
    char name[PATH_MAX + 32];
    int file = -1;
    errno = EEXIST;
    for (int attempt = 0; file < 0 && errno == EEXIST && attempt < NAME_ATTEMPTS; attempt++) {
        snprintf(name, sizeof name, "%s.%d%s%.0d", options_path(OPTION_STATS_FILE), (int)getpid(),
                 attempt ? "." : "", attempt);
        file = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, DEFFILEMODE);
    }
    if (file < 0) {
        const char *cause = strerrordesc_np(errno);
        message_print(report_descriptor(), "binned: cannot write %s: %s", name, cause);
        return;
    }
    stats_print(file);
    close(file);
}

void exit_report_write(void) {
    if (option_get(OPTION_STATS_FILE)) {
        write_file();
    } else if (option_get(OPTION_STATS)) {
        stats_print(report_descriptor());
    }
}
