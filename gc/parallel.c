#include "gc/parallel.h"

#include "gc/cycle.h"
#include "gc/deferral.h"
#include "gc/stack.h"
#include "gc/task.h"
#include "objects/reserve.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>

enum {
    MOST_MARKERS = 16,
    USUAL_MARKERS = 8,   // more rarely help: marking is bound by memory
    QUANTUM = 256,       // objects between two looks at the clock: a few microseconds
    LONG_QUANTUM = 1024, // the same without a deadline
    MINIMAL_QUANTUM = 8,
    // Waking a thread takes tens of microseconds, so it must have much more than that to do.
    LEAST_HEAP = 8 * MIB,
    OBJECTS_ALONE = 8 * KIB,
    // A helper that the OS preempts holds the step up, so short steps do without, unless they
    // would otherwise soon have to lengthen.
    LEAST_TIME = 2 * MILLISECOND,
    LEAST_HURRIED_TIME = 150 * MICROSECOND,
    LONGEST_IDLE = 200 * MICROSECOND, // after which a helper goes back to sleep
    // Once one has held a step up for this long, short steps go alone for a while; longer each
    // time.
    LATE = 500 * MICROSECOND,
    SHORTEST_REST = 32, // steps
    LONGEST_REST = 8 * KIB,
    HELPER_STACK = 256 * KIB, // trace hooks run on it
};

// A marker keeps its stack between steps, and any thread may be the next to work on it.
static struct marker markers[MOST_MARKERS];
static size_t marker_count; // that have been initialized

static struct {
    pthread_mutex_t lock;
    pthread_cond_t invited;
    pthread_t threads[MOST_MARKERS - 1];
    size_t thread_count;
    uint64_t invitations; // how many have been sent
    uint32_t claimed;     // a bit for each marker that a thread is working on
    bool open;            // whether helpers may join and go on
    bool supply_wanted;   // whether one should fill the reserve, also between steps
    bool quitting;
    size_t quantum;   // objects between two offers
    size_t busy;      // threads that have work or are taking some
    size_t rest;      // how many short steps have yet to go without helpers
    size_t last_rest; // less one for each step since that they have kept up with
} crew;

static void markers_provide(size_t count) {
    for (; marker_count < count; marker_count++) {
        marker_init(&markers[marker_count]);
    }
}

struct marker *markers_first(void) {
    markers_provide(1);
    return markers;
}

static uint32_t marker_bit(const struct marker *marker) {
    return UINT32_C(1) << (marker - markers);
}

// Whether there is work that belongs to no marker.
static bool pool_has_work(void) {
    return tasks_are_pending() || deferral_is_pending();
}

static void spin_pause(void) {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#else
    __asm__ volatile("yield");
#endif
}

// Looks for work until `deadline`. A marker takes its own offer back before it stops being busy,
// so once none is busy no work is left.
static bool marker_find_work(struct marker *marker, uint64_t deadline) {
    sub_fetch(&crew.busy, 1);
    while (load_relaxed(&crew.open) && load_relaxed(&crew.busy) && clock_now() < deadline) {
        for (struct marker *victim = markers; victim < markers + marker_count; victim++) {
            if (pool_has_work() || load_relaxed(&victim->offer_state) == OFFER_OPEN) {
                add_fetch(&crew.busy, 1);
                if (pool_has_work() || stack_steal(marker, victim)) {
                    return true;
                }
                sub_fetch(&crew.busy, 1);
            }
        }
        spin_pause();
    }
    return false;
}

static void helper_work(struct marker *marker) {
    add_fetch(&crew.busy, 1);
    do {
        while (load_relaxed(&crew.open) && marker_work(marker, crew.quantum)) {
            stack_offer(marker);
        }
    } while (marker_find_work(marker, clock_now() + LONGEST_IDLE));
}

// Adds one unit to the reserve, so that an invitation to mark does not wait long.
static void helper_supply(void) {
    crew.supply_wanted = false;
    pthread_mutex_unlock(&crew.lock);
    bool wants_more = reserve_add();
    pthread_mutex_lock(&crew.lock);
    crew.supply_wanted |= wants_more;
}

static void *helper_run(void *unused) {
    uint64_t answered = 0;
    pthread_mutex_lock(&crew.lock);
    while (!crew.quitting) {
        if (!crew.open || answered == crew.invitations) {
            crew.supply_wanted ? helper_supply()
                               : (void)pthread_cond_wait(&crew.invited, &crew.lock);
            continue;
        }
        answered = crew.invitations;
        struct marker *marker = &markers[bits_lowest(~(uint64_t)load_acquire(&crew.claimed))];
        fetch_or(&crew.claimed, marker_bit(marker));
        pthread_mutex_unlock(&crew.lock);
        helper_work(marker);
        fetch_and(&crew.claimed, ~marker_bit(marker));
        pthread_mutex_lock(&crew.lock);
    }
    pthread_mutex_unlock(&crew.lock);
    return unused;
}

// The helpers did not come along, and one of them may have held the lock.
static void crew_forget(void) {
    memset(&crew, 0, sizeof crew);
}

// Helpers end with the thread that hired them, so that they never keep the process alive.
static pthread_key_t hirer_key;

static void crew_dismiss(void *unused) {
    (void)unused;
    BND_GUARD();
    lock_take(LOCK_CLASSES); // against another such thread, and fork
    parallel_shutdown();
    lock_drop(LOCK_CLASSES);
}

// Not when the first is hired: a fork that is waiting for that collection would skip the handler.
__attribute__((constructor(102))) static void crew_watch_process(void) {
    if (pthread_atfork(NULL, NULL, crew_forget) || pthread_key_create(&hirer_key, crew_dismiss)) {
        bnd_private_fail("the collector cannot register its thread and fork handlers");
    }
}

static size_t markers_wanted(void) {
    size_t wanted = bnd_private_option("markers");
    cpu_set_t cores;
    if (!wanted && sched_getaffinity(0, sizeof cores, &cores) == 0) {
        wanted = size_min((size_t)CPU_COUNT(&cores), USUAL_MARKERS);
    }
    return size_min(size_max(wanted, 1), MOST_MARKERS);
}

// Returns whether there is any helper.
static bool crew_hire(void) {
    size_t wanted = markers_wanted();
    if (crew.thread_count + 1 > wanted) {
        parallel_shutdown();
    }
    if (crew.thread_count + 1 == wanted) {
        return crew.thread_count;
    }
    pthread_setspecific(hirer_key, &crew);
    markers_provide(wanted);
    sigset_t signals; // the program's handlers must not run on a thread it does not know
    sigfillset(&signals);
    sigdelset(&signals, SIGSEGV);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, HELPER_STACK);
    pthread_attr_setsigmask_np(&attributes, &signals);
    while (crew.thread_count + 1 < wanted &&
           !pthread_create(&crew.threads[crew.thread_count], &attributes, helper_run, NULL)) {
        pthread_setname_np(crew.threads[crew.thread_count++], "binned-marker");
    }
    pthread_attr_destroy(&attributes);
    return crew.thread_count;
}

static void crew_invite(void) {
    pthread_mutex_lock(&crew.lock);
    crew.invitations++;
    store_relaxed(&crew.open, true);
    pthread_mutex_unlock(&crew.lock);
    pthread_cond_broadcast(&crew.invited);
}

static void markers_share(bool shared) {
    for (size_t index = 0; index < marker_count; index++) {
        markers[index].shared = shared;
    }
}

// Calls sleeping helpers back while this marker has work that nobody takes.
static void crew_lead(struct marker *marker, const struct budget *budget) {
    uint64_t deadline = budget->deadline ? budget->deadline : UINT64_MAX;
    uint64_t invite_at = 0;
    do {
        uint64_t now = 0;
        while (now < deadline && marker_work(marker, crew.quantum)) {
            stack_offer(marker);
            now = clock_now();
            if (now >= invite_at && bits_count(load_relaxed(&crew.claimed)) <= crew.thread_count &&
                (load_relaxed(&marker->offer_state) == OFFER_OPEN || pool_has_work())) {
                crew_invite();
                invite_at = now + LONGEST_IDLE;
            }
        }
    } while (marker_find_work(marker, deadline));
}

static void crew_mark(struct marker *marker, const struct budget *budget) {
    markers_share(true);
    crew.quantum = budget->deadline ? QUANTUM : LONG_QUANTUM;
    store_relaxed(&crew.busy, 1);
    store_relaxed(&crew.claimed, marker_bit(marker));
    crew_invite();
    crew_lead(marker, budget);
    pthread_mutex_lock(&crew.lock);
    store_relaxed(&crew.open, false);
    pthread_mutex_unlock(&crew.lock);
    uint64_t yield_at = clock_now() + LONGEST_IDLE; // yielding may cost a whole time slice
    while (load_acquire(&crew.claimed) != marker_bit(marker)) {
        clock_now() < yield_at ? spin_pause() : (void)sched_yield();
    }
    markers_share(false);
    if (budget->deadline && clock_now() > budget->deadline + LATE) {
        crew.rest = crew.last_rest = size_min(4 * crew.last_rest + SHORTEST_REST, LONGEST_REST);
    } else if (crew.last_rest) {
        crew.last_rest--;
    }
}

bool parallel_is_crowded_out(void) {
    return crew.rest && crew.last_rest > (size_t)5 * SHORTEST_REST; // three times running
}

static struct marker *markers_find_busy(void) {
    for (size_t index = 0; index < marker_count; index++) {
        if (marker_has_work(&markers[index])) {
            return &markers[index];
        }
    }
    return pool_has_work() || log_is_pending() ? markers : NULL;
}

bool markers_drain(struct budget *budget) {
    bool may_share = heap_bytes() >= LEAST_HEAP;
    if (budget->hurried && crew.rest) {
        crew.rest--;
        budget->hurried = false;
    }
    size_t objects_alone = budget->hurried ? 0 : OBJECTS_ALONE;
    struct marker *marker;
    while ((marker = markers_find_busy())) {
        marker_work(marker, budget->minimal ? MINIMAL_QUANTUM : QUANTUM);
        if (may_share && (stack_has_surplus(marker) || pool_has_work() || log_is_pending()) &&
            marker->objects >= objects_alone) {
            may_share =
                budget_left(budget) >= (budget->hurried ? LEAST_HURRIED_TIME : LEAST_TIME) &&
                crew_hire();
            if (may_share) {
                crew_mark(marker, budget);
            }
        }
        if (budget_is_spent(budget)) {
            return !markers_find_busy();
        }
    }
    return true;
}

void markers_count(void) {
    for (struct marker *marker = markers; marker < markers + marker_count; marker++) {
        cycle.stats.objects_marked += marker->objects;
        cycle.stats.bytes_marked += marker->bytes;
        cycle.backlog += marker->backlog;
        marker->objects = marker->bytes = 0;
        marker->backlog = 0;
    }
}

void parallel_supply(void) {
    reserve_order_taken();
    if (crew.thread_count || crew_hire()) {
        pthread_mutex_lock(&crew.lock);
        crew.supply_wanted = true;
        pthread_mutex_unlock(&crew.lock);
        pthread_cond_signal(&crew.invited);
    }
}

size_t parallel_thread_count(void) {
    return load_relaxed(&crew.thread_count);
}

void parallel_shutdown(void) {
    pthread_mutex_lock(&crew.lock);
    crew.quitting = true;
    pthread_mutex_unlock(&crew.lock);
    pthread_cond_broadcast(&crew.invited);
    for (; crew.thread_count; store_relaxed(&crew.thread_count, crew.thread_count - 1)) {
        pthread_join(crew.threads[crew.thread_count - 1], NULL);
    }
    crew.quitting = crew.supply_wanted = false;
}
