#include "libunwind.h"

#if defined(__x86_64__)
#include "store.h"
#include "walk.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <ucontext.h>
#include <unistd.h>

// A static program cannot load it, and its linker would warn.
#pragma weak dlopen
#pragma weak dlsym
#pragma weak dlerror

// The little that is needed of libunwind.so.8's interface, so that building needs no header.
enum { UNW_CACHE_NONE = 0, UNW_ERROR = -1 };
struct unw_accessors {
    void *unused[3];
    int (*access_mem)(void *space, uintptr_t address, uintptr_t *value, int writes, void *context);
};

#define READABLE_PAGES 64

// A frame is stepped over on a made-up stack, with registers that differ in their lowest bits. Its
// words read as their own addresses plus LOADED, so each result shows how it came about.
#define FRAME_SIZE_MAX (512 * KIB)
#define LOADED ((uintptr_t)1 << 60)
enum { MARK_SP = 0, MARK_BP = 2, MARK_OTHER = 4 };

static struct {
    int (*backtrace)(void **frames, int room);
    struct walker walker; // NULLs in some builds of it
    int (*init_local)(void *cursor, ucontext_t *registers);
    int (*get_proc_info)(void *cursor, void *info);
    int (*step)(void *cursor);
    int (*get_reg)(void *cursor, int number, uintptr_t *value);
    uintptr_t made_up_stack; // mapped, since libunwind evaluates expressions by itself
    _Atomic bool reads_through_us;
} unwind;
LARGE _Atomic uintptr_t libunwind_readable[READABLE_PAGES]; // pages that lately were

// Stands in for libunwind's own, which tests addresses by writing them to a pipe that it keeps
// open. A program that closes descriptors would find those bytes in its files.
static int memory_access(void *space, uintptr_t address, uintptr_t *value, int writes,
                         void *context) {
    (void)space, (void)context;
    if (address - unwind.made_up_stack < 2 * FRAME_SIZE_MAX && !writes) {
        *value = address + LOADED;
        return 0;
    }
    uintptr_t page = align_down(address, os_page_size);
    _Atomic uintptr_t *known = &libunwind_readable[(page >> os_page_shift) % READABLE_PAGES];
    if (!page || address % sizeof *value) {
        return UNW_ERROR;
    }
    if (relaxed_load(known) != page) {
        if (!os_is_readable(page)) {
            return UNW_ERROR;
        }
        relaxed_store(known, page);
        relaxed_store(&unwind.reads_through_us, true);
    }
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
    void **space = dlsym(library, "_ULx86_64_local_addr_space");
    int (*set_caching)(void *, int) = dlsym(library, "_ULx86_64_set_caching_policy");
    struct unw_accessors *(*accessors)(void *) = dlsym(library, "_Ux86_64_get_accessors");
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

int libunwind_load(void) {
    // Locally: in the global scope, its _Unwind functions would break C++ exceptions.
    void *library = dlopen ? dlopen("libunwind.so.8", RTLD_NOW | RTLD_LOCAL) : NULL;
    if (!library) {
        // dlerror sets errno if a file could not be opened, but not if it could not be mapped.
        errno = 0;
        return !dlopen || (dlerror() && errno && errno != ENOMEM) ? ENOENT : ENOMEM;
    }
    if (!unwind.made_up_stack &&
        !(unwind.made_up_stack = (uintptr_t)store_allocate(2 * FRAME_SIZE_MAX))) {
        return ENOMEM;
    }
    if (!library_prepare(library)) {
        return ENOENT;
    }
    unwind.walker.step_through = dlsym(library, "_Unwind_Backtrace");
    unwind.walker.address_of = dlsym(library, "_Unwind_GetIP");
    unwind.init_local = dlsym(library, "_ULx86_64_init_local");
    unwind.get_proc_info = dlsym(library, "_ULx86_64_get_proc_info");
    unwind.step = dlsym(library, "_ULx86_64_step");
    unwind.get_reg = dlsym(library, "_ULx86_64_get_reg");
    unwind.backtrace = dlsym(library, "unw_backtrace");
    bool is_whole = unwind.backtrace && unwind.init_local && unwind.get_proc_info && unwind.step &&
                    unwind.get_reg;
    return is_whole ? 0 : ENOENT;
}

size_t libunwind_backtrace(uintptr_t *frames, size_t room, bool afresh) {
    if (!afresh || !unwind.walker.step_through) {
        int depth = unwind.backtrace((void **)frames, (int)room);
        return depth > 0 ? (size_t)depth : 0;
    }
    return walk_frames(unwind.walker, frames, room);
}

bool libunwind_can_teach(void) {
    return relaxed_load(&unwind.reads_through_us);
}

enum { CURSOR_WORDS = 127 };

static NOINLINE bool has_unwind_table(ucontext_t *registers) {
    enum { INFO_WORDS = 16 };
    uintptr_t cursor[CURSOR_WORDS];
    // It starts with the function's range, which is of one byte for code without a table.
    union {
        struct range code;
        uintptr_t words[INFO_WORDS];
    } info;
    return !unwind.init_local(cursor, registers) && !unwind.get_proc_info(cursor, &info) &&
           range_size(info.code) > 1;
}

static NOINLINE struct frame_rule rule_from_step(ucontext_t *registers, uintptr_t start) {
    enum { UNW_BP = 6, UNW_SP = 7, UNW_IP = 16 };
    const struct frame_rule unusual = {.kind = FRAME_UNUSUAL};
    uintptr_t cursor[CURSOR_WORDS];
    if (unwind.init_local(cursor, registers)) {
        return unusual;
    }
    int stepped = unwind.step(cursor);
    uintptr_t ip, sp, bp;
    if (stepped <= 0 || unwind.get_reg(cursor, UNW_IP, &ip) ||
        unwind.get_reg(cursor, UNW_SP, &sp) || unwind.get_reg(cursor, UNW_BP, &bp)) {
        return stepped ? unusual : (struct frame_rule){.kind = FRAME_OUTERMOST};
    }
    size_t end = (sp - start) / sizeof sp;
    size_t mark = sp % sizeof sp;
    size_t bp_saved = bp == start + MARK_BP ? 0 : sp + LOADED - bp;
    if (!end || ip != sp - sizeof sp + LOADED || (mark != MARK_SP && mark != MARK_BP) ||
        bp_saved % sizeof sp || bp_saved / sizeof sp > end) {
        return unusual;
    }
    return (struct frame_rule){mark == MARK_SP ? FRAME_FROM_SP : FRAME_FROM_BP, end,
                               bp_saved / sizeof sp};
}

struct frame_rule libunwind_learn(uintptr_t address) {
    const uintptr_t start = unwind.made_up_stack + FRAME_SIZE_MAX;
    ucontext_t registers = {0};
    for (int number = 0; number < NGREG; number++) {
        registers.uc_mcontext.gregs[number] = (greg_t)(number == REG_RIP   ? address
                                                       : number == REG_RSP ? start + MARK_SP
                                                       : number == REG_RBP ? start + MARK_BP
                                                                           : start + MARK_OTHER);
    }
    // Without a table libunwind guesses: a frame pointer, or a frame of one word. Asking whether
    // there is one doubles the cost.
    struct frame_rule rule = rule_from_step(&registers, start);
    bool is_no_guess = rule.kind == FRAME_FROM_SP && rule.end > 1;
    return is_no_guess || has_unwind_table(&registers) ? rule
                                                       : (struct frame_rule){.kind = FRAME_UNUSUAL};
}
#endif
