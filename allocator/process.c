#include "process.h"

#include "cache_registry.h"
#include "error_output.h"
#include "exit_report.h"
#include "fork.h"
#include "options.h"
#include "owner.h"
#include "profile/profile.h"
#include "release.h"
#include "release_thread.h"
#include "starter.h"

#include <errno.h>
#include <unistd.h>

static struct lock start_lock;
static _Atomic bool started;
static _Atomic bool installed;
static _Atomic bool has_looked_ahead;

void process_start_heap(void) {
    if (atomic_load_explicit(&started, memory_order_acquire)) {
        return;
    }
    int saved_errno = errno;
    lock_acquire(&start_lock);
    if (!relaxed_load(&started)) {
        options_load();
        os_init();
        map_init();
        misuse_secret = os_random();
        starter_close();
        owner_claim();
        atomic_store_explicit(&started, true, memory_order_release);
    }
    lock_release(&start_lock);
    errno = saved_errno;
}

// Also if the heap has started: that may have been before libc had an environment.
static bool options_read(void) {
    relaxed_store(&has_looked_ahead, true);
    lock_acquire(&start_lock);
    bool has_options = options_load();
    lock_release(&start_lock);
    return has_options;
}

void process_look_ahead(void) {
    if (!relaxed_load(&has_looked_ahead) && environ && options_read()) {
        int saved_errno = errno;
        profile_start_if_asked();
        errno = saved_errno;
    }
}

static void follow_options(void) {
    exit_report_follow_option();
    release_thread_follow_option();
    profile_follow_options();
}

void process_install(void) {
    if (atomic_exchange(&installed, true)) {
        return;
    }
    owner_claim();
    error_output_remember();
    caches_set_processors(os_survey());
    fork_register_handlers();
    if (options_read() || !&owner_is_shim) {
        int saved_errno = errno;
        process_start_heap();
        follow_options();
        errno = saved_errno;
    }
}

__attribute__((destructor(101))) static void process_end(void) {
    exit_report_write();
    profile_end();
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
