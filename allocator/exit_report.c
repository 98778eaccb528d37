#include "exit_report.h"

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

static struct {
    _Atomic bool looked;
    int copy; // 0 if there is none
    dev_t device;
    ino_t inode; // 0 if stderr was closed
} first_stderr;

void exit_report_follow_option(void) {
    struct stat status;
    if ((option_get(OPTION_STATS) || option_get(OPTION_STATS_FILE)) &&
        !atomic_exchange(&first_stderr.looked, true) && fstat(STDERR_FILENO, &status) == 0) {
        first_stderr.device = status.st_dev;
        first_stderr.inode = status.st_ino;
        int copy = option_get(OPTION_STATS) ? fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, COPY_MIN) : 0;
        first_stderr.copy = copy > 0 ? copy : 0;
    }
}

// The program may have closed either descriptor, and opened a file of its own under that number.
static bool is_first_stderr(int descriptor) {
    struct stat status;
    return descriptor && fstat(descriptor, &status) == 0 && status.st_dev == first_stderr.device &&
           status.st_ino == first_stderr.inode;
}

void exit_report_let_go_after_fork(void) {
    if (is_first_stderr(first_stderr.copy)) {
        close(first_stderr.copy);
        first_stderr.copy = 0;
    }
}

static void write_file(int error_descriptor) {
    static char name[PATH_MAX + 32];
    int file = -1;
    errno = EEXIST;
    for (int attempt = 0; file < 0 && errno == EEXIST && attempt < NAME_ATTEMPTS; attempt++) {
        snprintf(name, sizeof name, "%s.%d%s%.0d", options_stats_path(), (int)getpid(),
                 attempt ? "." : "", attempt);
        file = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, DEFFILEMODE);
    }
    if (file < 0) {
        message_print(error_descriptor, "binned: cannot write %s: %s", name,
                      strerrordesc_np(errno));
        return;
    }
    stats_print(file);
    close(file);
}

void exit_report_write(void) {
    if (!relaxed_load(&first_stderr.looked)) {
        return;
    }
    int descriptor = is_first_stderr(STDERR_FILENO) ? STDERR_FILENO : -1;
    descriptor = is_first_stderr(first_stderr.copy) ? first_stderr.copy : descriptor;
    if (option_get(OPTION_STATS_FILE)) {
        write_file(descriptor);
    } else if (option_get(OPTION_STATS)) {
        stats_print(descriptor);
    }
}
