#include "checker.h"

#include "allocator/valgrind.h"

// NULL unless the program was built with AddressSanitizer.
BND_API __attribute__((weak)) void __asan_poison_memory_region(const volatile void *, size_t);
BND_API __attribute__((weak)) void __asan_unpoison_memory_region(const volatile void *, size_t);

_Atomic enum checker_presence checker_presence;

bool checker_look(void) {
    bool present = __asan_poison_memory_region || RUNNING_ON_VALGRIND;
    relaxed_store(&checker_presence, present ? CHECKER_PRESENT : CHECKER_ABSENT);
    return present;
}

void bnd_private_checker_forbid(const void *start, size_t size) {
    if (__asan_poison_memory_region) {
        __asan_poison_memory_region(start, size);
    }
    (void)VALGRIND_MAKE_MEM_NOACCESS(start, size);
}

void bnd_private_checker_allow(const void *start, size_t size) {
    if (__asan_unpoison_memory_region) {
        __asan_unpoison_memory_region(start, size);
    }
    (void)VALGRIND_MAKE_MEM_UNDEFINED(start, size);
}

void checker_free(void *block, size_t size) {
    checker_allow((uintptr_t)block, size);
    (void)VALGRIND_MAKE_MEM_DEFINED(block, size);
    bnd_free(block);
}
