// Reads the clock through the vDSO: a tenth of a system call's cost, and past any wrapper.
#include "os.h"
#include "os_syscall.h"

#include <elf.h>
#include <string.h>
#include <sys/auxv.h>
#include <time.h>

typedef int clock_reader(clockid_t clock, struct timespec *time);

// For emulators, which offer no vDSO.
static int clock_from_kernel(clockid_t clock, struct timespec *time) {
    return (int)os_syscall(SYS_clock_gettime, (unsigned)clock, (uintptr_t)time, 0, 0, 0, 0);
}

static clock_reader *clock_find(void) {
    int saved_errno = errno;
    uintptr_t image = getauxval(AT_SYSINFO_EHDR);
    errno = saved_errno;
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)image;
    for (size_t index = 0; header && index < header->e_shnum; index++) {
        const Elf64_Shdr *sections = (const Elf64_Shdr *)(image + header->e_shoff);
        const Elf64_Shdr *table = &sections[index];
        if (table->sh_type != SHT_DYNSYM) {
            continue;
        }
        const Elf64_Sym *symbols = (const Elf64_Sym *)(image + table->sh_offset);
        const char *names = (const char *)(image + sections[table->sh_link].sh_offset);
        for (size_t symbol = 0; symbol < table->sh_size / sizeof *symbols; symbol++) {
            const char *name = names + symbols[symbol].st_name;
            if (!strcmp(name, "__vdso_clock_gettime") || !strcmp(name, "__kernel_clock_gettime")) {
                return (clock_reader *)(image + table->sh_offset - table->sh_addr +
                                        symbols[symbol].st_value);
            }
        }
    }
    return clock_from_kernel;
}

INLINE struct timespec clock_read(clockid_t clock) {
    static clock_reader *_Atomic found;
    clock_reader *read_clock = relaxed_load(&found);
    if (unlikely(!read_clock)) {
        read_clock = clock_find();
        relaxed_store(&found, read_clock);
    }
    struct timespec time = {0};
    read_clock(clock, &time);
    return time;
}

uint64_t os_milliseconds(void) {
    struct timespec time = clock_read(CLOCK_MONOTONIC_COARSE);
    return (uint64_t)time.tv_sec * 1000 + (uint64_t)time.tv_nsec / 1000000;
}

uint64_t os_nanoseconds(void) {
    struct timespec time = clock_read(CLOCK_MONOTONIC);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}
