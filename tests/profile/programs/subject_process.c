// Scenarios of what the process does.
#include "subject.h"

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

SITE void in_parent(void) {
    kept = malloc(1001);
}

SITE void in_child(void) {
    kept = malloc(1002);
}

static void child_await(pid_t child) {
    int status;
    REQUIRE(waitpid(child, &status, 0) == child && status == 0);
}

SCENARIO(fork_then_exec) {
    in_parent();
    REQUIRE(bnd_profile_snapshot(NULL));
    pid_t child = fork();
    if (!child) {
        in_child();
        exit(EXIT_SUCCESS);
    }
    child_await(child);
    printf("%d", (int)child);
    fflush(stdout);
    execl("/proc/self/exe", "subject", "after_exec", NULL);
}

SCENARIO(after_exec) {
    REQUIRE(bnd_profile_snapshot(NULL));
    in_child();
}

static int allocate_under_loader_lock(struct dl_phdr_info *info, size_t size, void *unused) {
    (void)info, (void)unused;
    free(malloc(size));
    usleep(50);
    return 0;
}

static void *keep_loader_busy(void *unused) {
    for (;;) {
        dl_iterate_phdr(allocate_under_loader_lock, NULL);
        usleep(100);
    }
    return unused;
}

static void *keep_allocating(void *unused) {
    for (size_t count = 0;; count++) {
        free(malloc(1 + count % 20000));
    }
    return unused;
}

SCENARIO(fork_amid_threads) {
    pthread_t thread;
    REQUIRE(!pthread_create(&thread, NULL, keep_loader_busy, NULL));
    REQUIRE(!pthread_create(&thread, NULL, keep_allocating, NULL));
    for (int count = 0; count < 30; count++) {
        pid_t child = fork();
        if (!child) {
            alarm(20);
            in_child();
            _exit(!bnd_profile_snapshot("child"));
        }
        child_await(child);
    }
}

static void allocate_each_size(void) {
    for (size_t size = 16; size < 8000; size += 64) {
        free(malloc(size));
    }
}

static void *fork_until(void *is_done) {
    while (!__atomic_load_n((bool *)is_done, __ATOMIC_RELAXED)) {
        pid_t child = fork();
        if (!child) {
            alarm(20);
            allocate_each_size();
            _exit(EXIT_SUCCESS);
        }
        child_await(child);
    }
    return NULL;
}

static void start_amid_forks_once(useconds_t delay) {
    static bool is_done;
    pthread_t thread;
    allocate_each_size();
    REQUIRE(!pthread_create(&thread, NULL, fork_until, &is_done));
    usleep(delay);
    REQUIRE(bnd_profile_start(BND_PROFILE_EXACT));
    allocate_each_size();
    __atomic_store_n(&is_done, true, __ATOMIC_RELAXED);
    pthread_join(thread, NULL);
}

// A process has one first start, so each try takes a process of its own.
SCENARIO(start_amid_forks) {
    for (useconds_t attempt = 0; attempt < 3000; attempt++) {
        pid_t child = fork();
        if (!child) {
            start_amid_forks_once(attempt % 300);
            _exit(EXIT_SUCCESS);
        }
        child_await(child);
    }
}

static int entries_in(const char *path) {
    int count = 0;
    DIR *folder = opendir(path);
    REQUIRE(folder);
    for (struct dirent *entry; (entry = readdir(folder));) {
        count += *entry->d_name != '.';
    }
    closedir(folder);
    return count;
}

// Prints what a profiler might have added to the process, and then whether it has libunwind.
SCENARIO(footprint) {
    kept = malloc(10000000);
    int handlers = 0;
    for (int number = 1; number <= SIGRTMAX; number++) {
        struct sigaction action;
        handlers += !sigaction(number, NULL, &action) && action.sa_handler != SIG_DFL &&
                    action.sa_handler != SIG_IGN;
    }
    printf("%d threads, %d descriptors, %d handlers, %d unwinders in scope; %d\n",
           entries_in("/proc/self/task"), entries_in("/proc/self/fd"), handlers,
           dlsym(RTLD_DEFAULT, "_Unwind_Resume") != NULL,
           dlopen("libunwind.so.8", RTLD_NOW | RTLD_NOLOAD) != NULL);
}

static void file_await(const char *name) {
    alarm(20);
    while (access(name, F_OK)) {
        usleep(1000);
    }
}

SCENARIO(signalled) {
    in_parent();
    raise(SIGUSR2);
    file_await("heap.snap-0001");
    in_child();
    kill(getpid(), SIGUSR2);
    file_await("heap.snap-0002");
}

SCENARIO(sleep_and_end_main_thread) {
    in_parent();
    file_await("heap.snap-0003");
    pthread_exit(NULL);
}

SCENARIO(by_calls) {
    in_parent();
    REQUIRE(!bnd_profile_snapshot(NULL) && errno == EINVAL);
    REQUIRE(!bnd_profile_start(2) && errno == EINVAL);
    REQUIRE(bnd_profile_start(BND_PROFILE_EXACT));
    REQUIRE(!bnd_profile_start(4096) && errno == EBUSY);
    in_child();
    void *freed_when_stopped = malloc(5);
    bnd_profile_stop();
    free(freed_when_stopped);
    in_parent();
    REQUIRE(!bnd_profile_snapshot("missing/folder") && errno == ENOENT);
    REQUIRE(bnd_profile_snapshot("called"));
    REQUIRE(!bnd_memory_report(-1, BND_REPORT_TEXT) && errno == EBADF);
    REQUIRE(bnd_memory_report(STDOUT_FILENO, BND_REPORT_JSON));
    REQUIRE(bnd_memory_report(STDERR_FILENO, BND_REPORT_TEXT));
}

// For each line that it reads, allocates a thousand blocks, frees a big one, and answers.
SCENARIO(server) {
    puts("ready");
    fflush(stdout);
    for (char line[8]; fgets(line, sizeof line, stdin); fflush(stdout)) {
        for (int count = 0; count < 1000; count++) {
            in_child();
        }
        const size_t big = 2 << 20;
        void *volatile block = malloc(big);
        REQUIRE(block);
        free(memset(block, 1, big));
        puts("done");
    }
}
