// Kernels that forbid or refuse system calls, or have bigger pages, made with seccomp filters.
#include "probe.h"

#include <elf.h>
#include <seccomp.h>
#include <signal.h>
#include <sys/auxv.h>
#include <sys/mman.h>

static void report_system_call(int signal_number, siginfo_t *info, void *context) {
    (void)signal_number, (void)context;
    char line[64];
    // NOLINTNEXTLINE(bugprone-signal-handler): the process ends here.
    int length = snprintf(line, sizeof line, "forbidden system call %d\n", info->si_syscall);
    _exit(write(STDOUT_FILENO, line, (size_t)length) > 0 ? 1 : 2);
}

static scmp_filter_ctx filter_start(uint32_t default_action) {
    struct sigaction action = {.sa_sigaction = report_system_call, .sa_flags = SA_SIGINFO};
    CHECK(sigaction(SIGSYS, &action, NULL) == 0);
    scmp_filter_ctx filter = seccomp_init(default_action);
    CHECK(filter && seccomp_attr_set(filter, SCMP_FLTATR_CTL_TSYNC, 1) == 0);
    return filter;
}

// Applies `action` to a call when the bits `mask` of one of its arguments are `value`.
static void filter_add(scmp_filter_ctx filter, uint32_t action, int call, unsigned argument,
                       uint64_t mask, uint64_t value) {
    struct scmp_arg_cmp test = {argument, SCMP_CMP_MASKED_EQ, mask, value};
    CHECK(seccomp_rule_add_array(filter, action, call, mask ? 1 : 0, &test) == 0);
}

// Dirties memory, has it released, and expects zeros from calloc.
static void check_calloc_after_release(size_t bytes) {
    static const size_t block_sizes[] = {256, 5000, 100000, 2 * MIB};
    EACH(size, block_sizes) {
        struct chain chain = chain_allocate(*size, bytes);
        CHECK(chain.bytes >= bytes);
        errno = EDOM;
        chain_free(chain);
        CHECK(errno == EDOM);
        malloc_trim(0);
        struct chain zeroed = {0};
        for (; zeroed.bytes < bytes; zeroed.bytes += *size) {
            void **block = calloc(1, *size);
            CHECK(block_holds(block, *size, 0));
            *block = zeroed.first;
            zeroed.first = block;
        }
        chain_free(zeroed);
    }
}

// Argument: the system call that fails.
PROBE(release_fails) {
    scmp_filter_ctx filter = filter_start(SCMP_ACT_ALLOW);
    filter_add(filter, SCMP_ACT_ERRNO(ENOMEM), seccomp_syscall_resolve_name(arguments[0]), 0, 0, 0);
    CHECK(seccomp_load(filter) == 0);
    check_calloc_after_release(16 * MIB);
    void *huge = realloc(block_filled(40 * MIB, 'h'), 80 * MIB);
    CHECK(block_holds(huge, 40 * MIB, 'h'));
    errno = EDOM;
    free(huge);
    CHECK(errno == EDOM && block_holds(calloc(40, MIB), 40 * MIB, 0));
}

PROBE(memory_is_locked) {
    enum { NEEDED = 128 * MIB };
    if (mlockall(MCL_CURRENT | MCL_FUTURE | MCL_ONFAULT) != 0 ||
        munmap(mmap(NULL, NEEDED, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), NEEDED) != 0) {
        exit(STATUS_SKIPPED); // ulimit -l is too low
    }
    check_calloc_after_release(16 * MIB);
}

PROBE(hints_are_refused) {
    scmp_filter_ctx filter = filter_start(SCMP_ACT_ALLOW);
    uint32_t refuse = SCMP_ACT_ERRNO(EPERM);
    filter_add(filter, refuse, SCMP_SYS(mmap), 3, MAP_NORESERVE, MAP_NORESERVE);
    filter_add(filter, refuse, SCMP_SYS(madvise), 2, UINT32_MAX, MADV_HUGEPAGE);
    filter_add(filter, refuse, SCMP_SYS(madvise), 2, UINT32_MAX, MADV_NOHUGEPAGE);
    CHECK(seccomp_load(filter) == 0);
    struct chain dense = chain_allocate(1000, 160 * MIB);
    CHECK(dense.bytes >= 160 * MIB);
    heap_exercise();
    CHECK(is_aligned(memalign(GIB, 1), GIB));
    chain_free(dense);
    check_calloc_after_release(4 * MIB);
}

static pthread_barrier_t step;

// Its first allocation comes after the filter. It never returns: a thread's end makes other calls.
static void *contend(void *unused) {
    pthread_barrier_wait(&step);
    pthread_barrier_wait(&step);
    for (int round = 0; round < 20; round++) {
        heap_exercise();
        malloc_trim(0);
    }
    pthread_barrier_wait(&step);
    pthread_barrier_wait(&step);
    return unused;
}

PROBE(sandbox) {
    enum { THREADS = 6 };
    pthread_barrier_init(&step, NULL, THREADS + 1);
    for (int i = 0; i < THREADS; i++) {
        thread_start(contend, NULL);
    }
    static const int allowed[] = {SCMP_SYS(mmap),          SCMP_SYS(munmap),    SCMP_SYS(mremap),
                                  SCMP_SYS(madvise),       SCMP_SYS(futex),     SCMP_SYS(write),
                                  SCMP_SYS(clock_gettime), SCMP_SYS(exit_group)};
    scmp_filter_ctx filter = filter_start(SCMP_ACT_TRAP);
    EACH(call, allowed) {
        filter_add(filter, SCMP_ACT_ALLOW, *call, 0, 0, 0);
    }
    pthread_barrier_wait(&step);
    CHECK(seccomp_load(filter) == 0);
    pthread_barrier_wait(&step);
    chain_free(chain_allocate(1000, 160 * MIB));
    check_calloc_after_release(4 * MIB);
    pthread_barrier_wait(&step);
    CHECK(bytes_in_use() < 16 * MIB);
}

// Argument: the page size. It is written where the kernel left it: after the environment.
EARLY_PROBE(page_size) {
    char **word = arguments;
    for (int ends = 0; ends < 2; word++) {
        ends += !*word;
    }
    for (Elf64_auxv_t *entry = (Elf64_auxv_t *)word; entry->a_type != AT_NULL; entry++) {
        if (entry->a_type == AT_PAGESZ && entry->a_un.a_val < number(arguments[0])) {
            entry->a_un.a_val = number(arguments[0]);
        }
    }
}

// Such a kernel would refuse an address inside a page, and round a length up over live blocks.
PROBE(page_size) {
    size_t page = getauxval(AT_PAGESZ);
    CHECK(page >= number(arguments[0]));
    scmp_filter_ctx filter = filter_start(SCMP_ACT_ALLOW);
    for (uint64_t bit = 1; bit < page; bit *= 2) {
        filter_add(filter, SCMP_ACT_TRAP, SCMP_SYS(madvise), 0, bit, bit);
        filter_add(filter, SCMP_ACT_TRAP, SCMP_SYS(madvise), 1, bit, bit);
    }
    CHECK(seccomp_load(filter) == 0);

    size_t before = resident_bytes();
    EACH(size, sizes) {
        if (*size >= 100 && *size < MIB) {
            struct chain freed = chain_allocate(*size, 4 * MIB);
            void *survivor = block_filled(*size, 's');
            chain_free(chain_allocate(*size, 4 * MIB));
            chain_free(freed);
            malloc_trim(0);
            CHECK(block_holds(survivor, *size, 's'));
        }
    }
    CHECK(resident_bytes() < before + 3 * MIB);
    check_calloc_after_release(4 * MIB);
    heap_exercise();
    for (int i = 0; i < 4; i++) {
        CHECK(is_aligned(valloc(1), page) && malloc_usable_size(pvalloc(1)) >= page);
    }
}
