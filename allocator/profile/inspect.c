// <binned/inspect.h>. The other process takes no part in a reading, so its figures are of slightly
// different moments.
#include "allocator/stats.h"
#include "remote.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <time.h>
#include <unistd.h>

#define WALK_ATTEMPTS 4
#define POLL_MS 10
#define PATIENCE_MS 5000

// Returns false if the list changed under the walk. Each link points back, so it cannot loop.
static bool cache_list_read(struct remote *remote, struct link *const *from, struct link *link,
                            struct cache_totals *totals) {
    for (struct cache cache; link; from = &link->next, link = cache.link.next) {
        struct remote attempt = *remote;
        if (!remote_read(&attempt, &cache, CONTAINER_OF(link, struct cache, link), sizeof cache) ||
            cache.link.previous != from) {
            return false;
        }
        cache_totals_add(totals, &cache);
    }
    return true;
}

static void caches_read(struct remote *remote, struct cache_totals *totals) {
    struct link *const *slots = remote->directory.caches_by_thread;
    for (struct link *const *slot = slots; slot < slots + REGISTRY_SLOTS; slot++) {
        const struct cache_totals before = *totals;
        for (int attempt = 1;
             !cache_list_read(remote, slot, (struct link *)remote_word(remote, slot), totals) &&
             attempt < WALK_ATTEMPTS;
             attempt++) {
            *totals = before;
        }
    }
    totals->span_bytes_in_use += remote_word(remote, remote->directory.span_bytes_of_ended_threads);
}

static void classes_read(struct remote *remote, struct class_totals *classes) {
    const struct directory *at = &remote->directory;
    size_t shards = clamp_size(remote_word(remote, at->shards_used), 1, SHARD_LIMIT);
    for (size_t first = 0; first < shards * CLASS_END; first += CLASS_END) {
        struct depot shard_depots[CLASS_END];
        struct recycler shard_recyclers[CLASS_END];
        remote_read(remote, shard_depots, at->depots + first, sizeof shard_depots);
        remote_read(remote, shard_recyclers, at->recyclers + first, sizeof shard_recyclers);
        for (size_t size_class = CLASS_FIRST; size_class < CLASS_END; size_class++) {
            class_totals_add(&classes[size_class], size_class, &shard_depots[size_class],
                             &shard_recyclers[size_class]);
        }
    }
    struct pool_count counts[CLASS_END];
    remote_read(remote, counts, at->class_pools, sizeof counts);
    for (size_t size_class = CLASS_FIRST; size_class < CLASS_END; size_class++) {
        classes[size_class].peak_pools = counts[size_class].peak;
    }
}

static bool succeed_unless(int error) {
    errno = error ? error : errno;
    return !error;
}

bool bnd_inspect(pid_t process, bnd_inspection *result) {
    struct remote remote;
    if (!succeed_unless(remote_open(&remote, process))) {
        return false;
    }
    const struct directory *at = &remote.directory;
    struct census census = {
        .other_bytes_in_use = remote_word(&remote, at->units_bytes_in_use) +
                              remote_word(&remote, at->starter_bytes_in_use),

    };
    struct span_shard shards[SHARD_LIMIT];
    remote_read(&remote, shards, at->span_shards, sizeof shards);
    census_add_spans(&census, shards);
    caches_read(&remote, &census.caches);
    classes_read(&remote, census.classes);
    struct footprint copy;
    remote_read(&remote, &copy, at->footprint, sizeof copy);
    census_add_footprint(&census, &copy);
    census_summarize(&census, result);
    result->sample_rate =
        remote_flag(&remote, at->is_sampling) ? remote_word(&remote, at->sample_rate) : 0;
    result->has_control = remote_word(&remote, at->has_control);
    return succeed_unless(remote.error);
}

// Returns false if that takes too long.
static bool ticket_await(struct remote *remote, const _Atomic uint64_t *word, uint64_t ticket,
                         size_t patience_ms) {
    const struct mailbox *mailbox = remote->directory.mailbox;
    for (size_t waited = 0; !remote->error && remote_word(remote, word) != ticket;
         waited += POLL_MS) {
        if (waited >= patience_ms) {
            return false;
        }
        // An exec may have put a new mailbox in the same place.
        if (remote_word(remote, &mailbox->posted) != ticket) {
            remote->error = ESRCH;
        }
        nanosleep(&(struct timespec){.tv_nsec = POLL_MS * 1000000L}, NULL);
    }
    return true;
}

static int order_send(struct remote *remote, const struct order *order, char *reply) {
    struct mailbox *mailbox = remote->directory.mailbox;
    uint64_t before = remote_word(remote, &mailbox->taken);
    uint64_t ticket = before + 1;
    if (remote->error || !remote_write(remote, &mailbox->order, order, sizeof *order) ||
        !remote_write(remote, (void *)&mailbox->posted, &ticket, sizeof ticket)) {
        return remote->error;
    }
    if (!ticket_await(remote, &mailbox->taken, ticket, PATIENCE_MS)) {
        remote_write(remote, (void *)&mailbox->posted, &before, sizeof before);
        return ETIMEDOUT;
    }
    ticket_await(remote, &mailbox->done, ticket, SIZE_MAX);
    int error = 0;
    remote_read(remote, &error, &mailbox->error, sizeof error);
    remote_read(remote, reply, mailbox->reply, BND_INSPECT_TEXT_SIZE - 1);
    reply[remote->error ? 0 : BND_INSPECT_TEXT_SIZE - 1] = '\0';
    return remote->error ? remote->error : error;
}

static int command_run(pid_t process, const struct order *order, char *reply) {
    struct remote remote;
    int error = remote_open(&remote, process);
    if (error || !remote_word(&remote, remote.directory.has_control)) {
        return error ? error : ENOTSUP;
    }
    // Operators take turns through a lock on a file that goes with the process.
    int turn = remote_open_maps(process);
    if (turn < 0) {
        return ESRCH;
    }
    error = flock(turn, LOCK_EX) ? errno : order_send(&remote, order, reply);
    close(turn);
    return error;
}

static const char *cause_of(int error) {
    switch (error) {
    case EPERM:
        return "not allowed to trace the process";
    case ENOENT:
        return "the process does not use Binned";
    case EPROTO:
        return "the process uses another version of Binned";
    case ENOTSUP:
        return "the process was not started with BINNED_CONTROL=on";
    case ETIMEDOUT:
        return "the process does not answer; it may be stopped";
    default:
        return strerrordesc_np(error);
    }
}

bool bnd_inspect_command(pid_t process, bnd_command command, const char *argument,
                         char reply[BND_INSPECT_TEXT_SIZE]) {
    struct order order = {.command = command};
    *reply = '\0';
    bool fits = (size_t)snprintf(order.argument, sizeof order.argument, "%s",
                                 argument ? argument : "") < sizeof order.argument;
    int error = fits ? command_run(process, &order, reply) : ENAMETOOLONG;
    if (error && !*reply) {
        snprintf(reply, BND_INSPECT_TEXT_SIZE, "%s", cause_of(error));
    }
    return succeed_unless(error);
}
