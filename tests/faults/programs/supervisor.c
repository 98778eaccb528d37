// Runs the named scenario in a child for each call that it makes, and fails that call: first alone,
// then with all that follow. A seccomp filter brings the system calls here, those of libc too.
// This process is under the filter itself, so it must not allocate.
#include "scenario.h"

#include <binned/private.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <sched.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

enum { HANG_SECONDS = 30 };

struct scenario *scenarios;
static bool fails_allocations;

// Shared with the child.
static struct turn {
    size_t first; // the first call that fails
    bool is_single;
    _Atomic bool is_paused;
    _Atomic size_t calls;
    _Atomic bool is_over; // memory is back
    bool saw_error;
    size_t left_in_use;
} * turn;

static bool call_fails(void) {
    if (turn->is_paused || turn->is_over) {
        return false;
    }
    size_t call = turn->calls++;
    return turn->is_single ? call == turn->first : call >= turn->first;
}

void failure_note(const char *file, int line, const char *expression) {
    if (errno != ENOMEM || turn->calls <= turn->first || turn->is_over) {
        dprintf(STDOUT_FILENO, "errno is %d, and memory is %s\n", errno,
                turn->is_over ? "back" : "not back");
        check_fail(file, line, expression);
    }
    turn->is_over = turn->saw_error = true;
    heap_check();
}

void allocations_fail_too(void) {
    fails_allocations = true;
}

void faults_pause(void) {
    turn->is_paused = true;
}

void faults_resume(void) {
    turn->is_paused = false;
}

bool fault_is_single(void) {
    return turn->is_single;
}

#define FALLIBLE(type, name, parameters, arguments) \
    type __real_bnd_##name parameters;              \
    type __wrap_bnd_##name parameters;              \
    type __wrap_bnd_##name parameters {             \
        if (fails_allocations && call_fails()) {    \
            errno = ENOMEM;                         \
            return 0;                               \
        }                                           \
        return __real_bnd_##name arguments;         \
    }

FALLIBLE(void *, malloc, (size_t size), (size))
FALLIBLE(void *, calloc, (size_t count, size_t size), (count, size))
FALLIBLE(void *, realloc, (void *block, size_t size), (block, size))
FALLIBLE(void *, aligned_alloc, (size_t alignment, size_t size), (alignment, size))
FALLIBLE(void *, private_units_acquire, (size_t count, size_t alignment, void *owner),
         (count, alignment, owner))
FALLIBLE(bool, private_unit_restore, (void *unit), (unit))
FALLIBLE(bool, private_charge, (size_t bytes), (bytes))

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define ANSWER(action) BPF_STMT(BPF_RET | BPF_K, action)
#define ANSWER_IF(test, value, action) BPF_JUMP(BPF_JMP | test | BPF_K, value, 0, 1), ANSWER(action)

// By hand, since libseccomp would set the heap up before the scenario could.
static int filter_install(void) {
    struct sock_filter steps[] = {
        LOAD(nr),
        ANSWER_IF(BPF_JEQ, SYS_mmap, SECCOMP_RET_USER_NOTIF),
        ANSWER_IF(BPF_JEQ, SYS_mremap, SECCOMP_RET_USER_NOTIF),
        ANSWER_IF(BPF_JEQ, SYS_munmap, SECCOMP_RET_USER_NOTIF),
        ANSWER_IF(BPF_JEQ, SYS_madvise, SECCOMP_RET_USER_NOTIF),
        ANSWER_IF(BPF_JEQ, SYS_mprotect, SECCOMP_RET_USER_NOTIF),
        // glibc then uses clone, whose flags a filter can read.
        ANSWER_IF(BPF_JEQ, SYS_clone3, SECCOMP_RET_ERRNO | ENOSYS),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_clone, 0, 3),
        LOAD(args[0]),
        ANSWER_IF(BPF_JSET, CLONE_THREAD, SECCOMP_RET_USER_NOTIF),
        ANSWER(SECCOMP_RET_ALLOW),
    };
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    return (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER,
                        &(struct sock_fprog){COUNT(steps), steps});
}

static void call_answer(int listener) {
    struct seccomp_notif call = {0};
    if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &call) == 0) {
        struct seccomp_notif_resp answer = {.id = call.id};
        if (call_fails()) {
            answer.error = call.data.nr == SYS_clone ? -EAGAIN : -ENOMEM;
        } else {
            answer.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
        }
        ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &answer);
    }
}

// The second run, with memory back, shows damage that the first only caused.
static void child_run(const struct scenario *scenario) {
    alarm(HANG_SECONDS);
    scenario->run();
    turn->is_over = true;
    heap_check();
    scenario->run();
    bnd_trim();
    heap_check();
    turn->left_in_use = stats_now().in_use;
    _exit(0);
}

static int child_supervise(const struct scenario *scenario, int listener) {
    pid_t child = fork();
    if (!child) {
        close(listener); // or it would wait for ever if this process died
        child_run(scenario);
    }
    struct pollfd events[] = {{.fd = (int)syscall(SYS_pidfd_open, child, 0), .events = POLLIN},
                              {.fd = listener, .events = POLLIN}};
    while (poll(events, COUNT(events), -1) > 0 && !events[0].revents) {
        call_answer(listener);
    }
    close(events[0].fd);
    int status = -1;
    waitpid(child, &status, 0);
    return status;
}

// Prints how many calls were failed, and in how many runs the scenario saw an error.
int main(int count, char **arguments) {
    static char buffer[BUFSIZ];
    setvbuf(stdout, buffer, _IOLBF, sizeof buffer);
    const struct scenario *scenario = scenario_named(count, arguments);
    turn = mmap(NULL, sizeof *turn, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    CHECK(scenario && turn != MAP_FAILED);
    int listener = filter_install();
    if (listener < 0) {
        return STATUS_SKIPPED;
    }
    *turn = (struct turn){.first = SIZE_MAX};
    CHECK(child_supervise(scenario, listener) == 0);
    const size_t calls = turn->calls;
    const size_t usual_in_use = turn->left_in_use;
    size_t wrong = 0;
    size_t errors = 0;
    for (size_t run = 0; run < 2 * calls; run++) {
        *turn = (struct turn){.first = run < calls ? run : run - calls, .is_single = run < calls};
        int status = child_supervise(scenario, listener);
        if (status || turn->left_in_use > usual_in_use) {
            printf("call %zu%s: status %#x, %zu bytes in use against %zu\n", turn->first,
                   turn->is_single ? "" : " and on", status, turn->left_in_use, usual_in_use);
            wrong++;
        }
        errors += turn->saw_error;
    }
    printf("%zu calls, %zu errors\n", calls, errors);
    return wrong > 0;
}
