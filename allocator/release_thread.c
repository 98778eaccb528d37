#include "release_thread.h"

#include "cache_registry.h"
#include "message.h"
#include "options.h"
#include "release.h"

#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static _Atomic bool running;
static _Atomic bool main_thread_ended;

void release_thread_note_ending(void) {
    if (relaxed_load(&running) && gettid() == getpid()) {
        atomic_store(&main_thread_ended, true);
    }
}

// After pthread_exit in main, the process ends with its last thread, which must not be this one.
static bool is_wanted(void) {
    return option_get(OPTION_RELEASE_THREAD) &&
           !(atomic_load(&main_thread_ended) && !caches_thread_count());
}

static void *tend_regularly(void *unused) {
    pthread_setname_np(pthread_self(), "binned-release");
    do {
        while (is_wanted()) {
            nanosleep(&(struct timespec){.tv_nsec = EPOCH_MS * 1000000L}, NULL);
            release_tend();
        }
        atomic_store(&running, false);
        // The option may have come back on just then, and found this thread still running.
    } while (is_wanted() && !atomic_exchange(&running, true));
    return unused;
}

void release_thread_follow_option(void) {
    if (!option_get(OPTION_RELEASE_THREAD) || atomic_exchange(&running, true)) {
        return;
    }
    // Only a thread with a cache is seen to end.
    cache_own();
    // The program's signals must go to the program's threads.
    sigset_t all;
    sigfillset(&all);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setsigmask_np(&attributes, &all);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_t thread;
    int error = pthread_create(&thread, &attributes, tend_regularly, NULL);
    pthread_attr_destroy(&attributes);
    if (error) {
        atomic_store(&running, false);
        message_warn("cannot start the release thread: %s", strerrordesc_np(error));
    }
}

void release_thread_restart_after_fork(void) {
    if (relaxed_load(&running)) {
        atomic_store(&main_thread_ended, false);
        atomic_store(&running, false);
        release_thread_follow_option();
    }
}
