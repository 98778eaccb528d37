#include "shell.h"

#include <criterion/criterion.h>
#include <fcntl.h>
#include <ftw.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static char scratch[] = "/tmp/binned-test-XXXXXX";
static pid_t scratch_owner;
static char seconds_allowed[16] = "120";

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk) {
    (void)status, (void)type, (void)walk;
    return remove(path);
}

__attribute__((destructor)) static void remove_scratch(void) {
    if (scratch_owner == getpid()) {
        nftw(scratch, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    }
}

const char *scratch_dir(void) {
    if (!scratch_owner) {
        cr_assert_not_null(mkdtemp(scratch));
        scratch_owner = getpid();
    }
    return scratch;
}

// Mapped, so that callers have nothing to free.
static const char *captured_text(int file) {
    off_t size = lseek(file, 0, SEEK_END) + 1;
    cr_assert_eq(ftruncate(file, size), 0);
    const char *text = mmap(NULL, (size_t)size, PROT_READ, MAP_PRIVATE, file, 0);
    cr_assert_neq(text, MAP_FAILED);
    close(file);
    return text;
}

// A memfd's offset is not safe to share between processes, but appending is.
static int capture(posix_spawn_file_actions_t *actions, int descriptor) {
    int file = memfd_create("captured", MFD_CLOEXEC);
    cr_assert_eq(fcntl(file, F_SETFL, O_APPEND), 0);
    posix_spawn_file_actions_adddup2(actions, file, descriptor);
    return file;
}

void shell_allow_seconds(unsigned seconds) {
    snprintf(seconds_allowed, sizeof seconds_allowed, "%u", seconds);
}

struct shell_result shell(const char *format, ...) {
    char *command = NULL;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&command, format, arguments);
    va_end(arguments);
    cr_assert_geq(length, 0);

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addchdir_np(&actions, scratch_dir());
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    int out = capture(&actions, STDOUT_FILENO);
    int err = capture(&actions, STDERR_FILENO);

    char *words[] = {"timeout", "--signal=KILL", seconds_allowed, "sh", "-c", command, NULL};
    pid_t child = 0;
    int status = 0;
    cr_assert_eq(posix_spawnp(&child, words[0], &actions, NULL, words, environ), 0);
    cr_assert_eq(waitpid(child, &status, 0), child);
    posix_spawn_file_actions_destroy(&actions);
    free(command);
    return (struct shell_result){
        .status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
        .out = captured_text(out),
        .err = captured_text(err),
    };
}
