#include "child.h"

#include "tools/common/support.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    // Each signal to a traced process is a detour through us. Past these, timing matters more
    // than a sample at the very end.
    TRACED_SIGNALS_LIMIT = 16,
    EVENT_SHIFT = 16, // where a wait status holds the ptrace event
};

static sigset_t awaited;
static sigset_t original_mask;

void supervision_begin(void) {
    static const int interrupts[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE};
    sigemptyset(&awaited);
    for (size_t i = 0; i < COUNT_OF(interrupts); i++) {
        struct sigaction action;
        if (sigaction(interrupts[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN) {
            sigaddset(&awaited, interrupts[i]);
        }
    }
    sigaddset(&awaited, SIGCHLD);
    sigaddset(&awaited, SIGCONT);
    signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &awaited, &original_mask);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
}

void supervision_end(void) {
    prctl(PR_SET_CHILD_SUBREAPER, 0);
    sigprocmask(SIG_SETMASK, &original_mask, NULL);
}

int signal_await(double seconds) {
    double whole = 0;
    double fraction = modf(fmax(seconds, 0), &whole);
    struct timespec limit = {.tv_sec = (time_t)whole, .tv_nsec = (long)(fraction * 1e9)};
    int number = sigtimedwait(&awaited, NULL, &limit);
    if (number < 0) {
        return errno == EINTR ? SIGCONT : 0; // only being stopped interrupts it
    }
    return number;
}

__attribute__((noreturn)) static void child_become(const struct launch *launch, int gate,
                                                   volatile struct launch_record *record) {
    setsid();
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(launch->input, STDIN_FILENO);
    dup2(launch->output, STDOUT_FILENO);
    dup2(launch->errors, STDERR_FILENO);
    sigprocmask(SIG_SETMASK, &original_mask, NULL);
    char go = 0;
    if (read(gate, &go, 1) == 1) {
        record->start = clock_seconds(CLOCK_MONOTONIC);
        execvpe(launch->path, (char *const *)launch->arguments, launch->environment);
        record->error = errno;
    }
    _exit(STATUS_CANNOT_RUN);
}

struct child child_start(const struct launch *launch) {
    struct child child = {.record = mmap(NULL, sizeof *child.record, PROT_READ | PROT_WRITE,
                                         MAP_SHARED | MAP_ANONYMOUS, -1, 0)};
    int gate[2];
    if (child.record == MAP_FAILED || pipe2(gate, O_CLOEXEC) != 0) {
        fail("cannot start %s: %s", launch->path, strerror(errno));
    }
    child.record->start = clock_seconds(CLOCK_MONOTONIC);
    child.process = fork();
    if (child.process < 0) {
        fail("cannot start %s: %s", launch->path, strerror(errno));
    }
    if (child.process == 0) {
        close(gate[1]);
        child_become(launch, gate[0], child.record);
    }
    if (launch->stop_at_exit) {
        ptrace(PTRACE_SEIZE, child.process, NULL, (void *)PTRACE_O_TRACEEXIT);
    }
    (void)!write(gate[1], "", 1);
    close(gate[0]);
    close(gate[1]);
    return child;
}

enum stop stop_classify(int status) {
    if (status >> EVENT_SHIFT == PTRACE_EVENT_EXIT) {
        return STOP_EXITING;
    }
    return WSTOPSIG(status) == SIGSTOP ? STOP_CHECKPOINT : STOP_IRRELEVANT;
}

void child_resume(struct child *child, int status) {
    bool checkpoint = stop_classify(status) == STOP_CHECKPOINT;
    if (checkpoint) {
        kill(child->process, SIGCONT);
    }
    long pending = status >> EVENT_SHIFT || checkpoint ? 0 : WSTOPSIG(status);
    // A traced main thread that has ended would hide the stops of the other threads.
    bool enough = stop_classify(status) == STOP_EXITING ||
                  (pending && ++child->signals > TRACED_SIGNALS_LIMIT);
    ptrace(enough ? PTRACE_DETACH : PTRACE_CONT, child->process, NULL, (void *)pending);
}

char *child_describe_end(const struct child *child) {
    if (child->record->error) {
        return text_format("could not be started: %s", strerror(child->record->error));
    }
    if (WIFEXITED(child->status)) {
        return text_format("exited with status %d", WEXITSTATUS(child->status));
    }
    int number = WTERMSIG(child->status);
    return text_format("was killed by signal %d (%s)", number, strsignal(number));
}

void child_free(struct child *child) {
    if (child->record) {
        munmap((void *)child->record, sizeof *child->record);
    }
    *child = (struct child){0};
}
