#include "profile.h"

#include "allocator/cache_upkeep.h"
#include "allocator/message.h"
#include "allocator/options.h"
#include "allocator/process.h"
#include "leaks.h"
#include "peak.h"
#include "report.h"
#include "sampler.h"
#include "service.h"
#include "snapshot.h"
#include "store.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

const struct profile_calls profile_calls = {
    profile_start,           profile_stop,  snapshot_take,  snapshot_report,
    &sampler_is_running,     sampler_offer, sampler_forget, report_count_arena_chunk,
    report_set_class_lister,
};

static struct {
    struct lock start_lock;
    struct lock rate_lock;  // keeps the first start from ending amid a fork, which holds it
    _Atomic bool was_asked; // by the options, which start it only once
} profile;

static size_t configured_rate(void) {
    return option_get(OPTION_PROFILE_EXACT) || option_get(OPTION_PROFILE_LEAKS)
               ? BND_PROFILE_EXACT
               : option_get(OPTION_PROFILE_RATE);
}

static int start_first(size_t rate) {
    sampler_hush();
    int error = unwinder_load(rate == BND_PROFILE_EXACT);
    sampler_unhush();
    if (error) {
        return error;
    }
    if (!ledger_open(rate == BND_PROFILE_EXACT)) {
        return ENOMEM;
    }
    peak_is_followed = option_get(OPTION_PROFILE_PEAK);
    lock_acquire(&profile.rate_lock);
    sampler_rate = rate;
    lock_release(&profile.rate_lock);
    return 0;
}

int profile_start(size_t rate) {
    process_start_heap();
    if (rate > BND_PROFILE_EXACT && rate < PROFILE_RATE_MIN) {
        return EINVAL;
    }
    lock_acquire(&profile.start_lock);
    int error = 0;
    if (!sampler_rate) {
        error = start_first(rate ? rate : configured_rate());
    } else if (rate && rate != sampler_rate) {
        error = EBUSY;
    } else {
        unwinder_catch_up();
    }
    if (!error) {
        sampler_is_running = true;
        // Other threads join in when their countdowns next run out.
        if (thread_cache) {
            cache_tick_soon(thread_cache);
        }
    }
    lock_release(&profile.start_lock);
    return error;
}

void profile_stop(void) {
    sampler_is_running = false;
}

void profile_start_if_asked(void) {
    if (option_get(OPTION_PROFILE) && !atomic_exchange(&profile.was_asked, true)) {
        int error = profile_start(BND_PROFILE_AS_CONFIGURED);
        if (error) {
            message_warn("cannot profile: %s",
                         error == ENOENT ? "libunwind.so.8 cannot be loaded" : "out of memory");
        }
    }
}

void profile_follow_options(void) {
    profile_start_if_asked();
    service_follow_options();
}

static void write_last(int status, void *unused) {
    (void)status, (void)unused;
    service_end();
    sampler_hush();
    snapshot_warn(option_get(OPTION_PROFILE_LEAKS) ? leaks_write()
                                                   : snapshot_take_last(getpid(), false));
}

// Other libraries' destructors may be still to come. A handler that is added now runs after them.
void profile_end(void) {
    if (option_get(OPTION_PROFILE) && sampler_rate) {
        sampler_hush();
        bool is_deferred = on_exit(write_last, NULL) == 0;
        sampler_unhush();
        if (!is_deferred) {
            write_last(0, NULL);
        }
    }
}

// A start that is under way uses the store alone.
static void visit_locks(lock_visitor *visit) {
    if (sampler_rate) {
        sites_visit_locks(visit);
        ledger_visit_locks(visit);
        peak_visit_locks(visit);
    }
    store_visit_locks(visit);
}

void profile_fork_prepare(void) {
    lock_acquire(&profile.rate_lock);
    if (sampler_rate) {
        unwinder_pause();
    }
    visit_locks(lock_acquire_visited);
}

void profile_fork_resume(bool in_child) {
    visit_locks(lock_release_visited);
    if (sampler_rate) {
        unwinder_resume(in_child);
    }
    lock_release(&profile.rate_lock);
}

void profile_restart_after_fork(void) {
    // Tested first, since a store would cost every child a page.
    if (relaxed_load(&profile.start_lock.state)) {
        profile.start_lock = (struct lock){0};
    }
    snapshot_restart_after_fork(leaks_is_forking());
    if (sampler_rate && !leaks_is_forking()) {
        sampler_reseed();
        peak_restart_after_fork();
    }
    service_restart_after_fork();
}
