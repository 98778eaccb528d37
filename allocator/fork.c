#include "fork.h"

#include "cache_registry.h"
#include "depot.h"
#include "exit_report.h"
#include "profile/profile.h"
#include "record.h"
#include "recycler.h"
#include "release.h"
#include "release_thread.h"

#include <pthread.h>
#include <sys/single_threaded.h>

// glibc exports these, but declares them in no header.
void _IO_list_lock(void);
void _IO_list_unlock(void);
void _IO_list_resetlock(void);

struct lock fork_registration_lock;
static bool locks_held;

// The registry's lock keeps the number of shards still, so it is taken first and dropped last.
static void visit_locks_below_registry(lock_visitor *visit) {
    release_visit_locks(visit);
    recyclers_visit_locks(visit);
    depots_visit_locks(visit);
    span_visit_locks(visit);
    record_visit_locks(visit);
}

void fork_prepare(void) {
    if (__libc_single_threaded) {
        return;
    }
    lock_acquire(&fork_registration_lock);
    // fork takes this next, and its holder may be waiting for a stream whose user is in malloc.
    _IO_list_lock();
    profile_fork_prepare();
    caches_visit_locks(lock_acquire_visited);
    visit_locks_below_registry(lock_acquire_visited);
    locks_held = true;
}

static void release_heap_locks(bool in_child) {
    locks_held = false;
    visit_locks_below_registry(lock_release_visited);
    caches_visit_locks(lock_release_visited);
    profile_fork_resume(in_child);
    lock_release(&fork_registration_lock);
}

void fork_resume_parent(void) {
    if (locks_held) {
        release_heap_locks(false);
        _IO_list_unlock();
    }
}

void fork_resume_child(void) {
    if (locks_held) {
        caches_forget_other_threads();
        release_heap_locks(true);
        span_recover_after_fork();
        _IO_list_resetlock();
    }
    exit_report_let_go_after_fork();
    profile_restart_after_fork();
    release_thread_restart_after_fork();
}

__attribute__((weak)) void fork_register_handlers(void) {
    pthread_atfork(fork_prepare, fork_resume_parent, fork_resume_child);
}
