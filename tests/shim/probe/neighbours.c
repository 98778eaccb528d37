// Other libraries in the process: wrappers, jemalloc, a C++ plugin.
#include "probe.h"
#include "tests/shim/fixtures/fixtures.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <time.h>

static void *call_wrapped_functions(void *unused) {
    struct timespec now;
    CHECK(clock_gettime(CLOCK_MONOTONIC, &now) == 0);
    CHECK(close(open("/dev/null", O_RDONLY)) == 0);
    CHECK(munmap(mmap(NULL, MIB, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), MIB) == 0);
    chain_free(chain_allocate(1000, 32 * MIB));
    heap_exercise();
    malloc_trim(0);
    return unused;
}

PROBE(wrappers_allocate) {
    call_wrapped_functions(NULL);
    thread_join(thread_start(call_wrapped_functions, NULL));
    CHECK(*LIBRARY_SYMBOL(RTLD_DEFAULT, wrapped_calls) >= 8);
}

// Weak, since only one test links the probe to jemalloc. Its header would clash with <malloc.h>.
__attribute__((weak)) void *mallocx(size_t size, int flags);
__attribute__((weak)) void *rallocx(void *block, size_t size, int flags);
__attribute__((weak)) size_t xallocx(void *block, size_t size, size_t extra, int flags);
__attribute__((weak)) size_t sallocx(const void *block, int flags);
__attribute__((weak)) size_t nallocx(size_t size, int flags);
__attribute__((weak)) void dallocx(void *block, int flags);
__attribute__((weak)) void sdallocx(void *block, size_t size, int flags);
__attribute__((weak)) int mallctl(const char *name, void *old, size_t *old_size, void *value,
                                  size_t size);

// jemalloc's flags. The low six bits are the logarithm of the alignment.
enum { ALIGN_256 = 8, ALIGN_128K = 17, ALIGN_BITS = 63, ZERO = 64, NO_THREAD_CACHE = 256 };

static void check_jemalloc_calls(size_t size, int flags) {
    size_t alignment = (size_t)1 << (flags & ALIGN_BITS);
    free(block_filled(size, 'd'));
    char *block = mallocx(size, flags);
    size_t usable = sallocx(block, flags);
    CHECK(is_aligned(block, alignment) && usable >= size);
    CHECK(usable == malloc_usable_size(block) && usable == nallocx(size, flags));
    CHECK(!(flags & ZERO) || block_holds(block, usable, 0));
    memset(block, 'j', usable);

    block = rallocx(block, 2 * usable, flags);
    CHECK(is_aligned(block, alignment) && block_holds(block, usable, 'j'));
    CHECK(!(flags & ZERO) || block_holds(block + usable, sallocx(block, 0) - usable, 0));
    size_t resized = xallocx(block, 3 * usable, 0, flags);
    CHECK(resized >= 2 * usable && resized == malloc_usable_size(block));
    CHECK(!(flags & ZERO) || block_holds(block + usable, resized - usable, 0));
    free(block);

    free(realloc(mallocx(size, flags), size + 1));
    free(rallocx(malloc(size), size + 1, flags));
    dallocx(malloc(size), 0);
    sdallocx(malloc(size), size, 0);
    sdallocx(mallocx(size, flags), size, flags);
}

PROBE(jemalloc_calls) {
    uint64_t epoch = 1;
    CHECK(mallctl && mallctl("epoch", NULL, NULL, &epoch, sizeof epoch) == 0);
    static const int all_flags[] = {0, ZERO, ALIGN_256, ALIGN_128K | ZERO, NO_THREAD_CACHE};
    EACH(flags, all_flags) {
        EACH(size, sizes) {
            check_jemalloc_calls(*size ?: 1, *flags);
        }
    }
    CHECK(bytes_in_use() < MIB);
}

// The C++ runtime comes with the plugin, after the shim and outside the global scope.
PROBE(cxx_plugin) {
    CHECK(!dlopen("libstdc++.so.6", RTLD_NOW | RTLD_NOLOAD));
    int (*plugin_main)(void) = library_symbol(library_open(arguments[0], RTLD_LOCAL), "main");
    CHECK(plugin_main() == 0);
}
