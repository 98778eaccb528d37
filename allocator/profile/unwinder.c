#include "unwinder.h"

#include "allocator/os_syscall.h"
#include "libunwind.h"
#include "loader_lock.h"
#include "modules.h"
#include "store.h"
#include "trail.h"

#include <limits.h>
#include <linux/futex.h>
#include <sys/single_threaded.h>

#define LANES 64
// How long a fork waits for the threads that are unwinding, and how often.
#define FORK_PATIENCE_MS 10
#define FORK_ATTEMPTS 50

// Threads are spread over lanes, so that they seldom share one.
struct lane {
    _Atomic size_t users; // that are unwinding; only the first may use the trail
    struct trail trail;
};

static struct {
    bool sees_every_block;
    bool is_unsafe;          // in the child of a fork that caught it, or the loader, at work
    bool fork_caught_it;     // an unwinder did not finish in time
    _Atomic uint32_t paused; // for a fork
    struct lane *lanes;
} unwinder;

int unwinder_load(bool sees_every_block) {
    int error = libunwind_load();
    if (error || !trail_prepare() ||
        !(unwinder.lanes = store_allocate(LANES * sizeof *unwinder.lanes))) {
        return error ? error : ENOMEM;
    }
    unwinder.sees_every_block = sees_every_block;
    loader_lock_find();
    modules_refresh();
    return 0;
}

void unwinder_catch_up(void) {
    if (!unwinder.is_unsafe) {
        modules_refresh();
    }
}

static NOINLINE void trace_slowly(struct trace *trace) {
    bool has_overlaps = modules_overlap_count();
    size_t found = libunwind_backtrace(trace->frames, COUNT_OF(trace->frames), has_overlaps);
    size_t own = 0;
    while (own < found && modules_hold_own_code(trace->frames[own])) {
        own++;
    }
    trace->depth = min_size(found - own, STACK_DEPTH);
    for (size_t index = 0; index < trace->depth; index++) {
        trace->frames[index] = modules_shown_address(trace->frames[own + index]);
    }
    for (size_t index = trace->depth; index--;) {
        trace->hash = trace_hash_extend(trace->hash, trace->frames[index]);
    }
}

// Returns how many others are in the lane.
static size_t lane_enter(struct lane *lane) {
    for (;;) {
        size_t others = atomic_fetch_add(&lane->users, 1);
        if (likely(!atomic_load(&unwinder.paused))) {
            return others;
        }
        atomic_fetch_sub(&lane->users, 1);
        os_wait(&unwinder.paused, true);
    }
}

void unwinder_trace(struct trace *trace, const struct frame *from) {
    if (!unwinder.sees_every_block) {
        unwinder_catch_up();
    }
    struct lane *lane = &unwinder.lanes[hash_add(0, (uintptr_t)__builtin_thread_pointer()) % LANES];
    bool is_alone = __libc_single_threaded;
    size_t others = is_alone ? 0 : lane_enter(lane);
    trace->depth = 0;
    trace->hash = 0;
    if (likely(!unwinder.is_unsafe) &&
        unlikely(others || !trail_follow(&lane->trail, from, trace))) {
        trace_slowly(trace);
    }
    if (!is_alone) {
        atomic_fetch_sub(&lane->users, 1);
    }
    // The loader allocates between mapping a module and running any of its code.
    if (unwinder.sees_every_block && trace->depth && modules_hold_loader(*trace->frames)) {
        unwinder_catch_up();
    }
    if (unlikely(!trace->depth)) {
        trace->frames[trace->depth++] = 0;
    }
}

static bool lanes_drain(void) {
    size_t waited_ms = 0;
    for (size_t lane = 0; lane < LANES; lane++) {
        while (atomic_load(&unwinder.lanes[lane].users)) {
            if (waited_ms++ == FORK_PATIENCE_MS) {
                return false;
            }
            os_wait_at_most(&unwinder.paused, true, 1);
        }
    }
    return true;
}

// libunwind's own locks must not be held at a fork.
void unwinder_pause(void) {
    atomic_store(&unwinder.paused, true);
    for (int attempt = 1; (unwinder.fork_caught_it = !lanes_drain()) && attempt < FORK_ATTEMPTS;
         attempt++) {
        // One may be waiting for the loader's lock, whose holder is waiting for this pause to end.
        unwinder_resume(false);
        os_wait_at_most(&unwinder.paused, false, 1);
        atomic_store(&unwinder.paused, true);
    }
}

void unwinder_resume(bool in_child) {
    if (in_child) {
        unwinder.is_unsafe |= !loader_lock_reset() || unwinder.fork_caught_it;
        for (size_t lane = 0; lane < LANES; lane++) {
            if (atomic_load(&unwinder.lanes[lane].users)) {
                atomic_store(&unwinder.lanes[lane].users, 0);
            }
        }
    }
    atomic_store(&unwinder.paused, false);
    os_syscall(SYS_futex, (uintptr_t)&unwinder.paused, FUTEX_WAKE_PRIVATE, INT_MAX, 0, 0, 0);
}
