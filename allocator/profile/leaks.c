#include "leaks.h"

#include "allocator/message.h"
#include "allocator/os_syscall.h"
#include "modules.h"
#include "snapshot.h"

#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/single_threaded.h>
#include <sys/wait.h>
#include <unistd.h>

// glibc exports this for leak checkers, but declares it in no header. It frees all that it holds.
void __libc_freeres(void);

// Longer than that takes, unless it waits for a lock that a vanished thread held.
#define CHILD_PATIENCE_SECONDS 5
#define NO_RESULT (-1)

static _Atomic pthread_t forking_thread;

static enum module_role role_at(uintptr_t frame) {
    const struct module *module = modules_find(frame);
    return module ? module->role : MODULE_OTHER;
}

// What the loader allocates, and what the C++ library does while the loader starts it.
bool leaks_belong_to_runtime(const struct stack *stack) {
    uintptr_t frames[STACK_DEPTH];
    size_t depth = stack_unfold(stack, frames);
    size_t index = 0;
    while (index + 1 < depth && role_at(frames[index]) == MODULE_CXX_RUNTIME) {
        index++;
    }
    return role_at(frames[index]) == MODULE_LOADER;
}

bool leaks_is_forking(void) {
    return pthread_equal(forking_thread, pthread_self());
}

__attribute__((noreturn)) static void stand_in_for(pid_t parent, int *result) {
    sigset_t others;
    sigfillset(&others);
    sigdelset(&others, SIGALRM);
    pthread_sigmask(SIG_SETMASK, &others, NULL);
    signal(SIGALRM, SIG_DFL);
    // Or the streams would be flushed, and sought back, by both processes.
    closefrom(0);
    alarm(CHILD_PATIENCE_SECONDS);
    __libc_freeres();
    alarm(0);
    *result = snapshot_take_last(parent, true);
    for (;;) {
        os_syscall(SYS_exit_group, 0, 0, 0, 0, 0, 0);
    }
}

// Other threads may still be using the C library, so a child, which has none of them, takes it
// apart.
static int write_from_child(void) {
    int *shared =
        mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED) {
        return NO_RESULT;
    }
    *shared = NO_RESULT;
    snapshot_choose_stem();
    pid_t parent = getpid();
    forking_thread = pthread_self();
    pid_t child = fork();
    if (!child) {
        stand_in_for(parent, shared);
    }
    while (child > 0 && waitpid(child, NULL, 0) < 0 && errno == EINTR) {
    }
    return *shared;
}

int leaks_write(void) {
    int result = NO_RESULT;
    if (__libc_single_threaded) {
        __libc_freeres();
    } else if ((result = write_from_child()) == NO_RESULT) {
        message_warn("cannot free the C library's own blocks, so they are listed as leaks");
    }
    return result == NO_RESULT ? snapshot_take_last(getpid(), true) : result;
}
