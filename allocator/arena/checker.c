#include "checker.h"

// The library must build where Valgrind is not installed.
#if __has_include(<valgrind/memcheck.h>)
#include <valgrind/memcheck.h>
#else
#define RUNNING_ON_VALGRIND 0
#define VALGRIND_DISABLE_ERROR_REPORTING
#define VALGRIND_ENABLE_ERROR_REPORTING
#define VALGRIND_MAKE_MEM_NOACCESS(start, size) 0
#define VALGRIND_MAKE_MEM_UNDEFINED(start, size) 0
#define VALGRIND_MAKE_MEM_DEFINED(start, size) 0
#endif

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

void *checker_alloc(size_t alignment, size_t size) {
    VALGRIND_DISABLE_ERROR_REPORTING;
    void *block = bnd_aligned_alloc(alignment, size);
    VALGRIND_ENABLE_ERROR_REPORTING;
    return block;
}

void checker_free(void *block, size_t size) {
    checker_allow((uintptr_t)block, size);
    (void)VALGRIND_MAKE_MEM_DEFINED(block, size);
    bnd_free(block);
}
