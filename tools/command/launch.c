#include "launch.h"

#include "flags.h"
#include "tools/common/library.h"
#include "tools/common/program.h"
#include "tools/common/support.h"

#include <binned/malloc.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { STATUS_SIGNALLED = 128 };

void option_export(const char *flag_name, const char *option_name, const char *value) {
    const bnd_option *option = NULL;
    for (size_t i = 0; !option || strcmp(option->name, option_name) != 0; i++) {
        option = bnd_option_at(i);
    }
    if (!bnd_option_check(option->name, value)) {
        char *flag = flag_spelling(flag_name);
        fail("%s takes %s, not '%s'", flag, option->accepts, value);
    }
    setenv(option->variable, value, true);
}

// The shim goes first, so that it wins over another allocator in the list.
static void preload_set(void) {
    char *shim = library_find_own(SHIM_FILE);
    if (!shim) {
        fail("cannot find " SHIM_FILE " beside this command, or in " LIBDIR_FROM_BINDIR " from it");
    }
    char *path = library_preload_path(shim);
    const char *existing = getenv("LD_PRELOAD");
    size_t length = existing ? strcspn(existing, ": ") : 0;
    if (length != strlen(path) || !existing || !text_starts_with(existing, path)) {
        char *list = preload_join(path, existing);
        setenv("LD_PRELOAD", list, true);
        free(list);
    }
    free(path);
    free(shim);
}

int program_become(char **arguments) {
    preload_set();
    char *program = program_find(arguments[0]);
    if (program) {
        // It runs all the same: what it starts may well use the shim.
        char *obstacle = program_preload_obstacle(program);
        if (obstacle) {
            complain("%s, so it runs without Binned", obstacle);
            free(obstacle);
        }
        execvp(program, arguments);
    }
    int error = errno;
    complain("cannot run %s: %s", arguments[0],
             program && error == ENOENT ? "its interpreter is missing" : strerror(error));
    free(program);
    return error == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
}

// All but those of job control, which must stop this process too, and those that report a fault.
static sigset_t signals_relayed(void) {
    static const int kept[] = {SIGTSTP, SIGTTIN, SIGTTOU, SIGCONT, SIGSEGV, SIGBUS, SIGFPE, SIGILL};
    sigset_t signals;
    sigfillset(&signals);
    for (size_t i = 0; i < COUNT_OF(kept); i++) {
        sigdelset(&signals, kept[i]);
    }
    return signals;
}

static struct ending ending_await(pid_t process, const sigset_t *signals) {
    int status = 0;
    while (waitpid(process, &status, WNOHANG) == 0) {
        siginfo_t signal;
        // What the terminal sends has reached the program already.
        if (sigwaitinfo(signals, &signal) > 0 && signal.si_code <= SI_USER &&
            signal.si_pid != process) {
            kill(process, signal.si_signo);
        }
    }
    int signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    return (struct ending){process, signal ? STATUS_SIGNALLED + signal : WEXITSTATUS(status),
                           signal};
}

struct ending program_profile(char **arguments, const char *path, void (*starting)(const char *)) {
    option_export("output", "profile", path);
    sigset_t signals = signals_relayed(), original;
    sigprocmask(SIG_BLOCK, &signals, &original);
    sighandler_t on_child = signal(SIGCHLD, SIG_DFL);
    int failure[2]; // gets a byte if exec fails
    pid_t process = pipe2(failure, O_CLOEXEC | O_NONBLOCK) == 0 ? fork() : -1;
    if (process < 0) {
        fail("cannot start %s: %s", arguments[0], strerror(errno));
    }
    if (process == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        signal(SIGCHLD, on_child);
        sigprocmask(SIG_SETMASK, &original, NULL);
        char *id = text_format("%d", getpid());
        option_export("output", "profile_pid", id);
        if (starting && program_find(arguments[0])) {
            starting(path);
        }
        int status = program_become(arguments);
        (void)!write(failure[1], "", 1);
        _exit(status);
    }
    struct ending ending = ending_await(process, &signals);
    while (sigtimedwait(&signals, NULL, &(struct timespec){0}) > 0) {
        // Those that came with the program's end, such as Ctrl-C, were meant for it.
    }
    sigprocmask(SIG_SETMASK, &original, NULL);
    if (read(failure[0], &(char){0}, 1) == 1) {
        exit(ending.status);
    }
    close(failure[0]);
    close(failure[1]);
    return ending;
}

void ending_explain(struct ending ending, const char *program) {
    if (ending.signal) {
        complain("%s wrote no profile at exit: it was killed by signal %d (%s)", program,
                 ending.signal, strsignal(ending.signal));
    } else {
        complain("%s wrote no profile at exit. Unless a line above gives the cause, it ended with "
                 "_exit, as sh does, or cleared its environment before an exec",
                 program);
    }
}
