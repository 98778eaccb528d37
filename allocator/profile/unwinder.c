#include "unwinder.h"

#include "allocator/os_syscall.h"
#include "loader_lock.h"
#include "modules.h"
#include "store.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>
#include <sys/stat.h>
#include <unistd.h>
#include <unwind.h>

// A static program cannot load it, and its linker would warn.
#pragma weak dlopen
#pragma weak dlsym

#if defined(__x86_64__)
#define MACHINE "x86_64"
#else
#define MACHINE "aarch64"
#endif

// The little that is needed of libunwind.so.8's interface, so that building needs no header.
enum { UNW_CACHE_NONE = 0, UNW_ERROR = -1 };
struct unw_accessors {
    void *unused[3];
    int (*access_mem)(void *space, uintptr_t address, uintptr_t *value, int writes, void *context);
};

#define LANES 16
#define READABLE_PAGES 64
// An unwinder that takes longer is waiting for a thread that waits for the fork.
#define FORK_PATIENCE_MS 200

static struct {
    int (*backtrace)(void **frames, int room);
    __typeof__(_Unwind_Backtrace) *step_through; // NULL in some builds of it
    __typeof__(_Unwind_GetIP) *address_of;
    bool sees_every_block;
    bool is_unsafe;          // in the child of a fork that caught it, or the loader, at work
    bool fork_caught_it;     // an unwinder did not finish in time
    _Atomic uint32_t paused; // for a fork
    struct tables {
        // How many threads are unwinding, spread so that they seldom share a line.
        struct {
            _Atomic size_t count;
            char padding[CACHE_LINE - sizeof(size_t)];
        } lanes[LANES];
        _Atomic uintptr_t readable[READABLE_PAGES]; // pages that lately were
    } * tables;
} unwinder;

// Stands in for libunwind's own, which tests addresses by writing them to a pipe that it keeps
// open. A program that closes descriptors would find those bytes in its files.
static int memory_access(void *space, uintptr_t address, uintptr_t *value, int writes,
                         void *context) {
    (void)space, (void)context;
    uintptr_t page = align_down(address, os_page_size);
    _Atomic uintptr_t *known = &unwinder.tables->readable[page / os_page_size % READABLE_PAGES];
    if (!page || address % sizeof *value ||
        (relaxed_load(known) != page && !os_is_readable(page))) {
        return UNW_ERROR;
    }
    relaxed_store(known, page);
    *(writes ? (uintptr_t *)address : value) = *(writes ? value : (uintptr_t *)address);
    return 0;
}

static ino_t pipe_behind(int descriptor) {
    struct stat status;
    bool fits = !fstat(descriptor, &status) && S_ISFIFO(status.st_mode) &&
                fcntl(descriptor, F_GETFL) & O_NONBLOCK;
    return fits ? status.st_ino : 0;
}

static bool library_prepare(void *library) {
    void **space = dlsym(library, "_UL" MACHINE "_local_addr_space");
    int (*set_caching)(void *, int) = dlsym(library, "_UL" MACHINE "_set_caching_policy");
    struct unw_accessors *(*accessors)(void *) = dlsym(library, "_U" MACHINE "_get_accessors");
    if (!space || !set_caching || !accessors) {
        return false;
    }
    // Its pipe will get the numbers that this one does.
    int ends[2] = {-1, -1};
    if (!pipe2(ends, O_CLOEXEC)) {
        close(ends[0]);
        close(ends[1]);
    }
    // With that cache it takes the loader's lock inside one of its own, and a thread that
    // allocates under the loader's lock would take the two in the other order.
    set_caching(*space, UNW_CACHE_NONE);
    accessors(*space)->access_mem = memory_access;
    if (pipe_behind(ends[0]) && pipe_behind(ends[0]) == pipe_behind(ends[1])) {
        close(ends[0]);
        close(ends[1]);
    }
    return true;
}

bool unwinder_load(bool sees_every_block) {
    // Locally: in the global scope, its _Unwind functions would break C++ exceptions.
    void *library = dlopen ? dlopen("libunwind.so.8", RTLD_NOW | RTLD_LOCAL) : NULL;
    if (!library || !(unwinder.tables = store_allocate(sizeof *unwinder.tables)) ||
        !library_prepare(library)) {
        return false;
    }
    unwinder.sees_every_block = sees_every_block;
    unwinder.step_through = dlsym(library, "_Unwind_Backtrace");
    unwinder.address_of = dlsym(library, "_Unwind_GetIP");
    unwinder.backtrace = dlsym(library, "unw_backtrace");
    loader_lock_find();
    modules_refresh();
    return unwinder.backtrace;
}

void unwinder_catch_up(void) {
    if (!unwinder.is_unsafe) {
        modules_refresh();
    }
}

static _Unwind_Reason_Code frame_add(struct _Unwind_Context *frame, void *context) {
    struct trace *trace = context;
    trace->room[trace->depth++] = unwinder.address_of(frame);
    return trace->depth < COUNT_OF(trace->room) ? _URC_NO_REASON : _URC_END_OF_STACK;
}

INLINE void frames_take(struct trace *trace) {
    if (!unwinder.sees_every_block) {
        modules_refresh();
    }
    // unw_backtrace remembers the layout of the frame at each address, and cannot be made to
    // forget a plugin whose addresses another has taken.
    if (unlikely(modules_have_overlapped()) && unwinder.step_through) {
        unwinder.step_through(frame_add, trace);
    } else {
        trace->depth = (size_t)unwinder.backtrace((void **)trace->room, COUNT_OF(trace->room));
    }
    size_t own = 0;
    while (own < trace->depth && modules_hold_own_code(trace->room[own])) {
        own++;
    }
    trace->frames = trace->room + own;
    trace->depth = min_size(trace->depth - own, STACK_DEPTH);
    // The loader allocates between mapping a module and running any of its code.
    if (unwinder.sees_every_block && trace->depth && modules_hold_loader(*trace->frames)) {
        modules_refresh();
    }
    for (size_t index = own; modules_have_overlapped() && index < own + trace->depth; index++) {
        trace->room[index] = modules_shown_address(trace->room[index]);
    }
}

void unwinder_trace(struct trace *trace) {
    _Atomic size_t *lane =
        &unwinder.tables->lanes[hash_add(0, (uintptr_t)__builtin_thread_pointer()) % LANES].count;
    for (atomic_fetch_add(lane, 1); unlikely(atomic_load(&unwinder.paused));
         atomic_fetch_add(lane, 1)) {
        atomic_fetch_sub(lane, 1);
        os_wait(&unwinder.paused, true);
    }
    trace->depth = 0;
    if (likely(!unwinder.is_unsafe)) {
        frames_take(trace);
    }
    atomic_fetch_sub(lane, 1);
    if (unlikely(!trace->depth)) {
        trace->room[0] = 0;
        trace->frames = trace->room;
        trace->depth = 1;
    }
}

void unwinder_pause(void) {
    atomic_store(&unwinder.paused, true);
    uint64_t deadline = os_milliseconds() + FORK_PATIENCE_MS;
    unwinder.fork_caught_it = false;
    for (size_t lane = 0; lane < LANES && !unwinder.fork_caught_it; lane++) {
        while (atomic_load(&unwinder.tables->lanes[lane].count) &&
               !(unwinder.fork_caught_it = os_milliseconds() > deadline)) {
            os_wait_at_most(&unwinder.paused, true, 1);
        }
    }
}

void unwinder_resume(bool in_child) {
    if (in_child) {
        unwinder.is_unsafe |= !loader_lock_reset() || unwinder.fork_caught_it;
        for (size_t lane = 0; lane < LANES; lane++) {
            atomic_store(&unwinder.tables->lanes[lane].count, 0);
        }
    }
    atomic_store(&unwinder.paused, false);
    os_syscall(SYS_futex, (uintptr_t)&unwinder.paused, FUTEX_WAKE_PRIVATE, INT_MAX, 0, 0, 0);
}
