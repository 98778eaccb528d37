#include "background.h"

#include "cache_registry.h"
#include "message.h"

#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

static _Atomic bool any_started;
static _Atomic bool main_thread_ended;

void background_note_ending(void) {
    if (relaxed_load(&any_started) && gettid() == getpid()) {
        atomic_store(&main_thread_ended, true);
    }
}

// After pthread_exit in main, the process ends with its last thread, which must not be one of
// these.
static bool is_wanted(const struct background_job *job) {
    return job->is_wanted() && !(atomic_load(&main_thread_ended) && !caches_thread_count());
}

static void *job_run(void *argument) {
    const struct background_job *job = argument;
    pthread_setname_np(pthread_self(), job->name);
    do {
        while (is_wanted(job)) {
            job->step();
        }
        atomic_store(job->is_running, false);
        // Its option may have come back on just then, and found this thread still running.
    } while (is_wanted(job) && !atomic_exchange(job->is_running, true));
    return NULL;
}

void background_follow(const struct background_job *job) {
    if (!job->is_wanted() || atomic_exchange(job->is_running, true)) {
        return;
    }
    atomic_store(&any_started, true);
    // Only a thread with a cache is seen to end.
    cache_own();
    sigset_t all;
    sigfillset(&all);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setsigmask_np(&attributes, &all);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_t thread;
    int error = pthread_create(&thread, &attributes, job_run, (void *)job);
    pthread_attr_destroy(&attributes);
    if (error) {
        atomic_store(job->is_running, false);
        message_warn("cannot start the thread %s: %s", job->name, strerrordesc_np(error));
    }
}

void background_restart_after_fork(const struct background_job *job) {
    if (relaxed_load(job->is_running)) {
        atomic_store(&main_thread_ended, false);
        atomic_store(job->is_running, false);
        background_follow(job);
    }
}
