#include "error_output.h"

#include "base.h"
#include "os_syscall.h"
#include <sys/stat.h>
#include <unistd.h>

struct file_id {
    dev_t device;
    ino_t inode; // 0 if the descriptor is closed
    bool holds_data;
};

static _Atomic bool remembered;
static struct file_id original;

static struct file_id file_behind(int descriptor) {
    struct stat status = {0};
    bool open = os_syscall(SYS_fstat, (unsigned)descriptor, (uintptr_t)&status, 0, 0, 0, 0) == 0;
    return open ? (struct file_id){status.st_dev, status.st_ino,
                                   !S_ISCHR(status.st_mode) && !S_ISFIFO(status.st_mode)}
                : (struct file_id){0};
}

static bool same_file(struct file_id a, struct file_id b) {
    return a.inode && a.inode == b.inode && a.device == b.device;
}

void error_output_remember(void) {
    original = file_behind(STDERR_FILENO);
    atomic_store(&remembered, true);
}

bool error_output_is_original(int descriptor) {
    return atomic_load(&remembered) && same_file(file_behind(descriptor), original);
}

bool error_output_is_visible(void) {
    return file_behind(STDERR_FILENO).inode;
}

int error_output_descriptor(void) {
    if (!atomic_load(&remembered)) {
        return STDERR_FILENO;
    }
    struct file_id now = file_behind(STDERR_FILENO);
    // A daemon sends both of its outputs to its log.
    bool safe =
        !now.holds_data || same_file(now, original) || same_file(now, file_behind(STDOUT_FILENO));
    return safe ? STDERR_FILENO : -1;
}
