#include "service.h"

#include "allocator/background.h"
#include "allocator/cache_upkeep.h"
#include "allocator/note.h"
#include "allocator/option_text.h"
#include "allocator/options.h"
#include "allocator/owner.h"
#include "allocator/span_free.h"
#include "allocator/starter.h"
#include "allocator/units.h"
#include "directory.h"
#include "profile.h"
#include "sampler.h"
#include "snapshot.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

#define POLL_MS 100
#define NS_PER_MS 1000000

LARGE struct mailbox service_mailbox;

static struct {
    _Atomic bool is_running;
    _Atomic bool has_ended;
    _Atomic uint32_t was_signalled;
    _Atomic int signal; // the one that is handled, or 0
    uint64_t due;       // the time of the next snapshot at an interval, or 0
} service;
LARGE struct sigaction service_displaced_action;

// The interrupted thread may hold any lock, so the work is left to another.
static void note_signal(int number) {
    (void)number;
    service.was_signalled = true;
    os_wake_one(&service.was_signalled);
}

static void signal_follow_option(void) {
    int wanted = option_get(OPTION_PROFILE) ? (int)option_get(OPTION_PROFILE_SIGNAL) : 0;
    int before = atomic_exchange(&service.signal, wanted);
    if (before && before != wanted) {
        sigaction(before, &service_displaced_action, NULL);
    }
    if (wanted && before != wanted) {
        sigaction(wanted, &(struct sigaction){.sa_handler = note_signal, .sa_flags = SA_RESTART},
                  &service_displaced_action);
    }
}

#define REPLY(...) snprintf(service_mailbox.reply, sizeof service_mailbox.reply, __VA_ARGS__)

static int obey_start(const char *argument) {
    size_t rate = BND_PROFILE_AS_CONFIGURED;
    struct text text = text_trimmed(argument);
    if (text_find(text, (const char *[]){"exact", NULL}) == 0) {
        rate = BND_PROFILE_EXACT;
    } else if (text.length && (!text_to_size(text, &rate) || rate < PROFILE_RATE_MIN)) {
        REPLY("the rate must be exact, or a size of %d or more such as 256K", PROFILE_RATE_MIN);
        return EINVAL;
    }
    int error = profile_start(rate);
    if (error && error != EBUSY) {
        REPLY("%s", error == ENOENT ? "libunwind.so.8 cannot be loaded" : strerrordesc_np(error));
    } else if (sampler_rate == BND_PROFILE_EXACT) {
        REPLY("%srecording every block", error ? "the rate is fixed already: " : "");
    } else {
        REPLY("%ssampling once in %zu bytes", error ? "the rate is fixed already: " : "",
              (size_t)sampler_rate);
    }
    return error;
}

static int obey_snapshot(const char *path) {
    if (!*path && !option_get(OPTION_PROFILE)) {
        REPLY("name a file: the process was started without BINNED_PROFILE");
        return EINVAL;
    }
    char written[PATH_MAX];
    int error = snapshot_take("command", *path ? path : NULL, written);
    REPLY("%s %.*s%s%s", error ? "cannot write" : "wrote", PATH_MAX / 2, written, error ? ": " : "",
          error ? strerrordesc_np(error) : "");
    return error;
}

static int obey(uint32_t command, const char *argument) {
    switch (command) {
    case BND_COMMAND_TRIM:
        // Not heap_trim, which would give this thread a cache, and so count it as the program's.
        caches_request_flush();
        REPLY("released %zu bytes", release_everything());
        return 0;
    case BND_COMMAND_START:
        return obey_start(argument);
    case BND_COMMAND_STOP:
        profile_stop();
        REPLY("stopped sampling");
        return 0;
    case BND_COMMAND_SNAPSHOT:
        return obey_snapshot(argument);
    default:
        REPLY("the process does not know this command");
        return EINVAL;
    }
}

static void mailbox_check(struct mailbox *mailbox) {
    uint64_t posted = mailbox->posted;
    if (!option_get(OPTION_CONTROL) || posted == mailbox->taken) {
        return;
    }
    struct order order = mailbox->order;
    order.argument[sizeof order.argument - 1] = '\0';
    mailbox->taken = posted;
    mailbox->error = obey(order.command, order.argument);
    mailbox->done = posted;
}

static size_t interval(void) {
    return option_get(OPTION_PROFILE) ? option_get(OPTION_PROFILE_INTERVAL) : 0;
}

static bool is_wanted(void) {
    return !service.has_ended && (option_get(OPTION_CONTROL) || interval() || service.signal);
}

static void serve(void) {
    uint64_t now = os_nanoseconds() / NS_PER_MS;
    size_t period = interval();
    if (!period || !service.due || service.due > now + period) {
        service.due = period ? now + period : 0;
    }
    os_wait_at_most(&service.was_signalled, false,
                    period ? min_size(sub_or_zero(service.due, now), POLL_MS) : POLL_MS);
    if (service.has_ended) {
        return;
    }
    if (atomic_exchange(&service.was_signalled, false)) {
        snapshot_warn(snapshot_take("signal", NULL, NULL));
    }
    if (period && os_nanoseconds() / NS_PER_MS >= service.due) {
        snapshot_warn(snapshot_take("interval", NULL, NULL));
        service.due = 0;
    }
    mailbox_check(&service_mailbox);
}

static const struct background_job job = {"binned-profile", is_wanted, serve, &service.is_running};

void service_follow_options(void) {
    signal_follow_option();
    sampler_hush();
    background_follow(&job);
    sampler_unhush();
}

void service_end(void) {
    service.has_ended = true;
}

void service_restart_after_fork(void) {
    if (service.is_running) {
        // What was asked of the parent is not asked of the child.
        service.was_signalled = false;
        service.due = 0;
        service_mailbox.taken = service_mailbox.posted;
        sampler_hush();
        background_restart_after_fork(&job);
        sampler_unhush();
    }
}

HIDDEN __attribute__((used)) const struct directory service_directory = {
    .layout = DIRECTORY_LAYOUT,
    .is_owner = &owner_this_copy.claimed,
    .footprint = &footprint,
    .shards_used = &shards_used,
    .depots = depots[0],
    .recyclers = recyclers[0],
    .class_pools = class_pools,
    .caches_by_thread = caches_by_thread,
    .span_shards = span_shards,
    .span_bytes_of_ended_threads = &span_bytes_of_ended_threads,
    .units_bytes_in_use = &units_bytes_in_use,
    .starter_bytes_in_use = &starter_bytes_in_use,
    .sample_rate = &sampler_rate,
    .is_sampling = &sampler_is_running,
    .has_control = &option_values[OPTION_CONTROL],
    .mailbox = &service_mailbox,
};
NOTE_DEFINE(DIRECTORY_NOTE, service_directory);
