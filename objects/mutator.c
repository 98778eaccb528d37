#include "objects/mutator.h"

#include "objects/barrier.h"
#include "objects/bin.h"

#include <pthread.h>

__thread struct mutator mutator;
__thread bnd_private_thread_state bnd_private_thread;

enum stop {
    STOP_NONE,
    STOP_ASKED, // a step found a guard open, and will be back
    STOP_HELD,  // a thread is stopping the others, or has stopped them
};

// Under LOCK_WORLD.
static struct {
    struct mutator *threads;
    bool is_used; // a thread has been attached
    enum stop stop;
    struct mutator *stopper;  // who asked for the stop or holds it
    uint64_t asked_until;     // the asker may be waiting for a parked thread, so its request lapses
    struct packet *fork_logs; // the other threads', for the child of a fork
    bool fork_tears;          // one of them may vanish between a store and its barrier
} world;

static pthread_key_t exit_key;

void mutator_inline_update(struct mutator *thread) {
    bool allowed = !thread->load && !thread->permanent && !heap.verify && !thread->sampled;
    thread->shared->inline_bins = allowed ? (uint32_t)thread->cursor_count : 0;
}

void mutator_flush(struct mutator *thread) {
    cursors_release(thread);
    log_submit(thread);
    if (thread->seeks) {
        add_fetch(&heap.seeks, thread->seeks);
        thread->seeks = 0;
    }
    if (thread->unreported) {
        mutator_report(thread);
    }
}

// Parked threads count as inside from now on, so each gets to run before the next stop.
static void stop_end(void) {
    world.stop = STOP_NONE;
    world.stopper = NULL;
    store_release(&bnd_private_signals.stop, false);
    for (struct mutator *thread = world.threads; thread; thread = thread->next) {
        if (thread->parked) {
            thread->parked = false;
            store_relaxed(&thread->inside, true);
        }
    }
    lock_wake();
}

static NEVER_INLINE void mutator_park(void) {
    store_release(&mutator.inside, false);
    lock_take(LOCK_WORLD);
    mutator.parked = world.stop != STOP_NONE && world.stopper != &mutator;
    lock_wake();
    while (mutator.parked) {
        if (world.stop == STOP_ASKED && clock_now() >= world.asked_until) {
            stop_end();
        } else {
            lock_wait(LOCK_WORLD, world.stop == STOP_ASKED ? world.asked_until : UINT64_MAX);
        }
    }
    store_relaxed(&mutator.inside, true);
    lock_drop(LOCK_WORLD);
}

// This sets `inside` and then reads `stop`; world_stop does the reverse. One sees the other.
static void guard_open(void) {
    mutator_attach();
    __atomic_store_n(&mutator.inside, true, __ATOMIC_SEQ_CST);
    if (unlikely(__atomic_load_n(&bnd_private_signals.stop, __ATOMIC_SEQ_CST))) {
        mutator_park();
    }
}

// Without a fence this can miss a stop that is just starting, so world_stop also polls.
static void guard_close(void) {
    store_release(&mutator.inside, false);
    if (unlikely(load_relaxed(&bnd_private_signals.stop))) {
        lock_take(LOCK_WORLD);
        lock_wake();
        lock_drop(LOCK_WORLD);
    }
}

void bnd_guard_enter(void) {
    if (mutator.guards++ == 0) {
        guard_open();
    }
}

void bnd_guard_leave(void) {
    if (unlikely(mutator.guards == 0)) {
        bnd_private_fail("bnd_guard_leave: this thread is not inside a guard");
    }
    if (--mutator.guards == 0) {
        guard_close();
    }
}

unsigned bnd_guard_suspend(void) {
    unsigned suspended = mutator.hooks ? 0 : mutator.guards;
    if (suspended) {
        mutator.guards = 0;
        guard_close();
    }
    return suspended;
}

void bnd_guard_resume(unsigned suspended) {
    if (suspended) {
        bnd_guard_enter();
        mutator.guards += suspended - 1;
    }
}

void bnd_private_safepoint(void) {
    if (mutator.guards == 1 && !mutator.hooks) {
        mutator_park();
    }
}

static bool world_has_guard_open(void) {
    for (struct mutator *thread = world.threads; thread; thread = thread->next) {
        if (thread != &mutator && __atomic_load_n(&thread->inside, __ATOMIC_SEQ_CST)) {
            return true;
        }
    }
    return false;
}

// A step has only microseconds to spare, which is less than a sleep would take.
static bool world_await_guards(uint64_t deadline) {
    while (world_has_guard_open()) {
        if (!deadline) {
            lock_wait(LOCK_WORLD, clock_now() + MILLISECOND);
        } else if (clock_now() >= deadline) {
            return false;
        }
    }
    return true;
}

void world_check_outside(const char *caller) {
    if (mutator.hooks) {
        bnd_private_fail("%s: called from a hook", caller);
    }
    if (mutator.guards) {
        bnd_private_fail("%s: called inside this thread's own guard", caller);
    }
}

static bool world_halt(uint64_t deadline, uint64_t patience) {
    mutator_attach();
    lock_take(LOCK_WORLD);
    while (world.stop == STOP_HELD && !deadline) {
        lock_wait(LOCK_WORLD, UINT64_MAX);
    }
    bool stopped = false;
    if (world.stop != STOP_HELD) {
        // A standing request is not renewed: the open guard may be waiting for a parked thread.
        if (world.stop == STOP_NONE) {
            world.asked_until = deadline + patience;
        }
        world.stop = STOP_HELD;
        world.stopper = &mutator;
        __atomic_store_n(&bnd_private_signals.stop, true, __ATOMIC_SEQ_CST);
        stopped = world_await_guards(deadline);
        world.stop = stopped ? STOP_HELD : STOP_ASKED;
    }
    lock_drop(LOCK_WORLD);
    return stopped;
}

bool world_stop(const char *caller, uint64_t deadline, uint64_t patience) {
    world_check_outside(caller);
    bool stopped = world_halt(deadline, patience);
    if (stopped) {
        mutator.guards = mutator.hooks = 1; // so that the guards of hooks do nothing
        for (struct mutator *thread = world_first_thread(); thread; thread = thread->next) {
            mutator_flush(thread);
        }
    }
    return stopped;
}

void world_resume(void) {
    mutator.guards = mutator.hooks = 0;
    lock_take(LOCK_WORLD);
    stop_end();
    lock_drop(LOCK_WORLD);
}

bool world_hold_off(void) {
    for (uint64_t deadline = clock_now() + SECOND; clock_now() < deadline;) {
        if (lock_try(LOCK_WORLD)) {
            // Whoever is stopping the others cannot start while this thread is inside a guard.
            if (world.stop != STOP_HELD || (mutator.inside && world.stopper != &mutator)) {
                return true;
            }
            bool is_own = world.stopper == &mutator;
            lock_drop(LOCK_WORLD);
            if (is_own) {
                break;
            }
        }
        nanosleep(&(struct timespec){.tv_nsec = MILLISECOND}, NULL);
    }
    return false;
}

struct mutator *world_first_thread(void) {
    return load_acquire(&world.threads);
}

static void mutator_detach(void *unused) {
    (void)unused;
    bnd_guard_enter();
    mutator_flush(&mutator);
    lock_take(LOCK_WORLD);
    struct mutator **position = &world.threads;
    while (*position != &mutator) {
        position = &(*position)->next;
    }
    *position = mutator.next;
    if (world.stopper == &mutator) {
        stop_end();
    }
    lock_wake();
    lock_drop(LOCK_WORLD);
    bnd_free(bnd_private_thread.cursors);
    bnd_free(mutator.loaded);
    bnd_private_thread = (bnd_private_thread_state){0};
    mutator = (struct mutator){0};
}

// The child cannot ask the other threads' variables: an earlier handler may start a thread, which
// gets one of their stacks.
static void fork_note_others(void) {
    world.fork_logs = NULL;
    world.fork_tears = false;
    for (struct mutator *thread = world.threads; thread; thread = thread->next) {
        struct packet *log = thread == &mutator ? NULL : load_relaxed(&thread->log);
        if (log) {
            log->next = world.fork_logs;
            world.fork_logs = log;
        }
        world.fork_tears |= thread != &mutator && !mutator.forks_halted;
    }
}

static void locks_take_all(void) {
    for (enum lock lock = 0; lock < LOCK_COUNT; lock++) {
        lock_take(lock);
    }
}

static void locks_drop_all(void) {
    for (enum lock lock = 0; lock < LOCK_COUNT; lock++) {
        lock_drop(lock);
    }
}

// A fork is no first use, which would fix the options. The locks keep one from happening meanwhile.
static bool fork_lock_if_unused(void) {
    if (load_relaxed(&world.is_used)) {
        return false;
    }
    locks_take_all();
    bool is_unused = !world.is_used;
    if (!is_unused) {
        locks_drop_all();
    }
    return is_unused;
}

// The guard waits for a collection to end. Then the other guards get a moment to close, since a
// thread inside one may be halfway through a change that the child would never see finished.
static void fork_prepare(void) {
    enum { PATIENCE = 10 * MILLISECOND };
    if (fork_lock_if_unused()) {
        return;
    }
    bnd_guard_enter();
    bool halted = mutator.guards == 1 && !mutator.hooks && world_halt(clock_now() + PATIENCE, 0);
    mutator.forks_halted = halted;
    locks_take_all();
    fork_note_others();
}

static void fork_parent(void) {
    if (!world.is_used) {
        locks_drop_all();
        return;
    }
    if (mutator.forks_halted) {
        stop_end();
    }
    locks_drop_all();
    bnd_guard_leave();
}

static void fork_child(void) {
    locks_drop_all();
    if (!world.is_used) {
        return;
    }
    lock_forget_waiters();
    if (world.fork_tears) {
        log_declare_lost();
    }
    while (world.fork_logs) {
        struct mutator vanished = {.log = world.fork_logs};
        world.fork_logs = vanished.log->next;
        log_submit(&vanished);
    }
    world.threads = &mutator;
    mutator.next = NULL;
    if (world.stopper != &mutator || mutator.forks_halted) {
        stop_end();
    }
    bnd_guard_leave();
}

// Not at first use: a fork that is under way would skip the handlers. After those of the ownership
// tables, so that fork takes the objects' locks first.
__attribute__((constructor(103))) static void world_watch_forks(void) {
    if (pthread_atfork(fork_prepare, fork_parent, fork_child)) {
        bnd_private_fail("the object layer cannot register its fork handlers");
    }
}

static void world_start(void) {
    heap.owners = bnd_private_owners();
    heap.sampling = bnd_private_sampling_flag();
    heap.verify = bnd_private_option("verify");
    heap_stage_set(STAGE_IDLE, false);
    if (pthread_key_create(&exit_key, mutator_detach)) {
        bnd_private_fail("the object layer cannot register its thread handler");
    }
}

void bnd_private_thread_attach(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, world_start);
    pthread_setspecific(exit_key, &mutator);
    bnd_private_thread.attached = true;
    mutator.shared = &bnd_private_thread;
    lock_take(LOCK_WORLD);
    store_relaxed(&world.is_used, true);
    mutator.next = world.threads;
    store_release(&world.threads, &mutator);
    lock_drop(LOCK_WORLD);
}
