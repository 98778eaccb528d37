#include "os.h"

#include "os_syscall.h"
#include "valgrind.h"

#include <linux/futex.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>

// The heap starts this share of the address space below the stack: 1 TiB with 47 bits.
#define HEAP_DISTANCE_DIVISOR 128

#define PROCESSORS_MAX 1024
#define ROOMY_PLACES 4
#define ROOM (1024 * MIB)

size_t os_page_size;
unsigned os_page_shift;

static uintptr_t heap_base;
static _Atomic uintptr_t metadata_floor;
static _Atomic size_t metadata_shortfall;
static _Atomic bool addresses_are_scarce;

void os_init(void) {
    os_page_size = getauxval(AT_PAGESZ);
    os_page_shift = lowest_bit(os_page_size);
    // The kernel puts these bytes on the first stack, so the heap moves with its randomisation.
    uintptr_t stack = getauxval(AT_RANDOM);
    heap_base = align_down(stack - stack / HEAP_DISTANCE_DIVISOR, HUGE_PAGE_SIZE);
    // In the lowest quarter of 4 GiB, so that one leaf of the map serves most heaps.
    heap_base &= ~((uintptr_t)3 << 30);
    relaxed_store(&metadata_floor, heap_base);
}

size_t os_survey(void) {
    struct rlimit addresses = {.rlim_cur = RLIM_INFINITY};
    os_syscall(SYS_prlimit64, 0, RLIMIT_AS, 0, (uintptr_t)&addresses, 0, 0);
    if (addresses.rlim_cur != RLIM_INFINITY) {
        os_note_scarce_addresses();
    }
    uint64_t processors[PROCESSORS_MAX / WORD_BITS] = {0};
    if (os_syscall(SYS_sched_getaffinity, 0, sizeof processors, (uintptr_t)processors, 0, 0, 0) <
        0) {
        return PROCESSORS_MAX;
    }
    size_t count = 0;
    for (size_t word = 0; word < COUNT_OF(processors); word++) {
        count += bit_count(processors[word]);
    }
    return count;
}

uint64_t os_random(void) {
    // The halves are glibc's stack canary and pointer guard; the product gives neither away.
    uint64_t halves[2];
    memcpy(halves, (const void *)getauxval(AT_RANDOM), sizeof halves);
    __uint128_t product = (__uint128_t)halves[0] * halves[1];
    return (uint64_t)product ^ (uint64_t)(product >> WORD_BITS);
}

uintptr_t os_heap_base(void) {
    return heap_base;
}

uintptr_t os_roomy_address(size_t which) {
    uintptr_t first =
        align_down(heap_base + heap_base / HEAP_DISTANCE_DIVISOR / 2, ROOMY_PLACES * ROOM);
    return first + heap_base % (ROOM / 4) + which % ROOMY_PLACES * ROOM;
}

bool os_addresses_are_scarce(void) {
    return relaxed_load(&addresses_are_scarce);
}

void os_note_scarce_addresses(void) {
    relaxed_store(&addresses_are_scarce, true);
}

static bool advise(struct range range, unsigned advice) {
    return os_syscall(SYS_madvise, range.start, range_size(range), advice, 0, 0, 0) == 0;
}

// Without MAP_NORESERVE, so that the kernel refuses what it would refuse glibc.
static uintptr_t map_pages(uintptr_t hint, size_t size) {
    long result = os_syscall(SYS_mmap, hint, size, PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_ANONYMOUS, -1UL, 0);
    return result < 0 ? 0 : (uintptr_t)result;
}

static uintptr_t map_and_trim(size_t size, size_t alignment) {
    uintptr_t padded = map_pages(0, size + alignment);
    if (!padded) {
        return 0;
    }
    // The top end, where the previous mapping usually is, so that the kernel can join the two.
    uintptr_t start = align_down(padded + alignment, alignment);
    os_unmap((struct range){padded, start});
    os_unmap((struct range){start + size, padded + size + alignment});
    return start;
}

uintptr_t os_map(size_t size, size_t alignment, uintptr_t hint) {
    uintptr_t start = map_pages(hint, size);
    if (start % alignment) {
        os_unmap((struct range){start, start + size});
        start = map_and_trim(size, alignment);
    }
    if (start) {
        // Also where the system's default is "always": see prefault.c.
        os_advise_huge((struct range){start, start + size}, false);
    }
    return start;
}

void *os_map_metadata(size_t size, size_t alignment) {
    uintptr_t hint = align_down(relaxed_load(&metadata_floor) - size, alignment);
    uintptr_t start = os_map(size, alignment, hint);
    if (!start) {
        relaxed_store(&metadata_shortfall, size + alignment);
    } else if (start == hint) {
        relaxed_store(&metadata_floor, hint);
    }
    return (void *)start;
}

size_t os_take_metadata_shortfall(void) {
    return atomic_exchange(&metadata_shortfall, 0);
}

bool os_unmap(struct range range) {
    return !range_size(range) ||
           os_syscall(SYS_munmap, range.start, range_size(range), 0, 0, 0, 0) == 0;
}

int os_extend(struct range range, size_t size) {
    long result = os_syscall(SYS_mremap, range.start, range_size(range), size, 0, 0, 0);
    return result < 0 ? (int)-result : 0;
}

bool os_remap(struct range from, struct range to) {
    return os_syscall(SYS_mremap, from.start, range_size(from), range_size(to),
                      MREMAP_MAYMOVE | MREMAP_FIXED, to.start, 0) >= 0;
}

bool os_is_mapped(uintptr_t address) {
    return os_syscall(SYS_madvise, align_down(address, os_page_size), 1, MADV_NORMAL, 0, 0, 0) !=
           -ENOMEM;
}

bool os_discard(struct range range) {
    return !range_size(range) || advise(range, MADV_DONTNEED);
}

bool os_populate(struct range range) {
    return advise(range, MADV_POPULATE_WRITE);
}

bool os_advise_huge(struct range range, bool wanted) {
    return advise(range, wanted ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
}

// Requeues no waiter, after the kernel has compared the word with zero.
static long compare_with_zero(uintptr_t address) {
    VALGRIND_DISABLE_ERROR_REPORTING; // the word may be one that an arena has forbidden
    long result = os_syscall(SYS_futex, address, FUTEX_CMP_REQUEUE_PRIVATE, 0, 0, address, 0);
    VALGRIND_ENABLE_ERROR_REPORTING;
    return result;
}

bool os_word_is_written(uintptr_t address) {
    return compare_with_zero(address) == -EAGAIN;
}

bool os_is_readable(uintptr_t address) {
    return compare_with_zero(address) != -EFAULT;
}

void os_wait(_Atomic uint32_t *word, uint32_t while_value) {
    os_syscall(SYS_futex, (uintptr_t)word, FUTEX_WAIT_PRIVATE, while_value, 0, 0, 0);
}

void os_wait_at_most(_Atomic uint32_t *word, uint32_t while_value, size_t milliseconds) {
    struct timespec time = {(time_t)(milliseconds / 1000), (long)(milliseconds % 1000) * 1000000};
    os_syscall(SYS_futex, (uintptr_t)word, FUTEX_WAIT_PRIVATE, while_value, (uintptr_t)&time, 0, 0);
}

void os_wake_one(_Atomic uint32_t *word) {
    os_syscall(SYS_futex, (uintptr_t)word, FUTEX_WAKE_PRIVATE, 1, 0, 0, 0);
}

void os_write(int descriptor, const char *text, size_t length) {
    while (length) {
        long written =
            os_syscall(SYS_write, (unsigned)descriptor, (uintptr_t)text, length, 0, 0, 0);
        if (written > 0) {
            text += written;
            length -= (size_t)written;
        } else if (written != -EINTR) {
            return;
        }
    }
}
