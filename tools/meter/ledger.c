// Keeps this process's account on the board.
#include "meter.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

extern void *__libc_stack_end;

static struct board *board;
// Counts until the constructor has run, and in a process that has no place on the board.
static struct account unlisted;
// Stands in a page that fork wipes, so that even a child of a bare clone leaves its parent's alone.
static struct account **listed;
static uint8_t generation = 1;
static pid_t origin;
static _Thread_local __attribute__((tls_model("initial-exec"))) int64_t live_at_fork;

static struct account *account_current(void) {
    return listed && *listed ? *listed : &unlisted;
}

static bool peak_raise(_Atomic int64_t *peak, int64_t value) {
    int64_t known = atomic_load_explicit(peak, memory_order_relaxed);
    while (value > known) {
        if (atomic_compare_exchange_weak(peak, &known, value)) {
            return true;
        }
    }
    return false;
}

static void account_add(struct note note, int64_t sign) {
    struct account *account = account_current();
    int64_t bytes = sign * (int64_t)note.size;
    if (note.generation != generation) {
        account->inherited += bytes;
    }
    int64_t live = atomic_fetch_add(&account->live, bytes) + bytes;
    if (peak_raise(&account->peak, live) && account != &unlisted) {
        peak_raise(&board->peak, live);
    }
}

struct note ledger_remove(const void *block) {
    struct note note = block ? shadow_take(block) : (struct note){0};
    if (note.generation) {
        account_add(note, -1);
    }
    return note;
}

void ledger_restore(const void *block, struct note note) {
    if (note.generation) {
        shadow_put(block, note);
        account_add(note, 1);
    }
}

void *ledger_enter(void *block, size_t size) {
    if (block) {
        ledger_remove(block);
        ledger_restore(block, (struct note){.size = size, .generation = generation});
    }
    return block;
}

// After exec this finds the process's old account; otherwise it takes a free or a dead one.
static struct account *account_claim(pid_t process) {
    struct account *account = board_find(board, process);
    for (int probe = 0; !account && probe < BOARD_PROBES; probe++) {
        struct account *candidate = board_probe(board, process, probe);
        pid_t holder = candidate->process;
        bool vacant = !holder || (kill(holder, 0) != 0 && errno == ESRCH);
        if (vacant && atomic_compare_exchange_strong(&candidate->process, &holder, process)) {
            account = candidate;
        }
    }
    return account;
}

static void account_open(int64_t live, int64_t inherited) {
    int saved_errno = errno;
    struct account *account = account_claim(getpid());
    errno = saved_errno;
    if (account) {
        account->origin = origin;
        account->inherited = inherited;
        account->live = live;
        account->peak = live;
        account->stack = (uintptr_t)__libc_stack_end;
        peak_raise(&board->peak, live);
    }
    *listed = account;
}

static void fork_prepare(void) {
    live_at_fork = account_current()->live;
}

static void fork_child(void) {
    generation = generation == UINT8_MAX ? 1 : generation + 1;
    account_open(live_at_fork, live_at_fork);
}

static struct board *board_open(void) {
    const char *path = secure_getenv(BOARD_VARIABLE);
    int file = path ? open(path, O_RDWR | O_CLOEXEC) : -1;
    if (file < 0) {
        return NULL;
    }
    struct board *mapped = MAP_FAILED;
    if (lseek(file, 0, SEEK_END) == sizeof *mapped) {
        mapped = mmap(NULL, sizeof *mapped, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    }
    close(file);
    return mapped != MAP_FAILED && mapped->version == BOARD_VERSION ? mapped : NULL;
}

__attribute__((constructor)) static void ledger_start(void) {
    board = board_open();
    if (!board) {
        return;
    }
    if (board->check_only) {
        board->takeover = takeover_check(board);
        _exit(EXIT_SUCCESS);
    }
    // A process with a malloc of its own stays off the board, which is how the command tells.
    if (!meter_sees_malloc()) {
        return;
    }
    void *page = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (page != MAP_FAILED) {
        madvise(page, 1, MADV_WIPEONFORK);
        listed = page;
        origin = getpid();
        account_open(unlisted.live, 0);
        pthread_atfork(fork_prepare, NULL, fork_child);
    }
}
