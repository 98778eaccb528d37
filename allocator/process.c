#include "process.h"

#include "cache_registry.h"
#include "error_output.h"
#include "exit_report.h"
#include "fork.h"
#include "options.h"
#include "owner.h"
#include "release.h"
#include "release_thread.h"

#include <errno.h>
#include <sched.h>
#include <sys/resource.h>

static struct lock start_lock;
static _Atomic bool started;
static _Atomic bool installed;

static void start_or_reload(void) {
    int saved_errno = errno;
    lock_acquire(&start_lock);
    options_load();
    if (!relaxed_load(&started)) {
        os_init();
        map_init();
        misuse_secret = os_random();
        owner_claim();
        atomic_store_explicit(&started, true, memory_order_release);
    }
    lock_release(&start_lock);
    errno = saved_errno;
}

void process_start_heap(void) {
    if (!atomic_load_explicit(&started, memory_order_acquire)) {
        start_or_reload();
    }
}

static void follow_options(void) {
    exit_report_follow_option();
    release_thread_follow_option();
}

void process_install(void) {
    if (atomic_exchange(&installed, true)) {
        return;
    }
    // A heap that started before libc did has not seen the environment.
    start_or_reload();
    int saved_errno = errno;
    error_output_remember();
    struct rlimit addresses;
    if (getrlimit(RLIMIT_AS, &addresses) == 0 && addresses.rlim_cur != RLIM_INFINITY) {
        os_note_scarce_addresses();
    }
    cpu_set_t processors;
    bool fits = sched_getaffinity(0, sizeof processors, &processors) == 0;
    caches_set_processors(fits ? (size_t)CPU_COUNT(&processors) : CPU_SETSIZE);
    fork_register_handlers();
    follow_options();
    errno = saved_errno;
}

__attribute__((destructor(101))) static void process_end(void) {
    exit_report_write();
}

bool process_set_option(const char *name, const char *value) {
    process_start_heap();
    bool accepted = options_set(name, value);
    if (accepted) {
        release_forget();
        follow_options();
    }
    return accepted;
}

const _Atomic size_t *process_find_option(const char *name) {
    process_start_heap();
    return options_find(name);
}
