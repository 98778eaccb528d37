// Every name works, on the one heap, and as the first call of a process.
#include "probe.h"

#include <sys/auxv.h>

#pragma GCC diagnostic ignored "-Wdeprecated-declarations" // mallinfo

// Weak, because glibc 2.36 lacks them or keeps them for old programs only.
__attribute__((weak)) void free_sized(void *block, size_t size);
__attribute__((weak)) void free_aligned_sized(void *block, size_t alignment, size_t size);
__attribute__((weak)) void cfree(void *block);
__typeof__(malloc) __libc_malloc, __libc_valloc, __libc_pvalloc;
__typeof__(calloc) __libc_calloc, __libc_memalign;
__typeof__(realloc) __libc_realloc;
__typeof__(free) __libc_free;
__typeof__(mallopt) __libc_mallopt;
__typeof__(mallinfo) __libc_mallinfo;

enum { SIZE = 200000, ALIGNMENT = 64 };

static void *posix_memalign_block(void) {
    void *block = NULL;
    CHECK(posix_memalign(&block, ALIGNMENT, SIZE) == 0);
    return block;
}

static char *strdup_block(void) {
    static char text[SIZE];
    return strdup(memset(text, 's', SIZE - 1));
}

// Makes the call if `name` is that of the function.
#define NAMED(function, call)     \
    if (equal(name, #function)) { \
        return call;              \
    }
#define CALL(function, ...) NAMED(function, function(__VA_ARGS__))
#define CALL_VOID(function, ...) NAMED(function, (function(__VA_ARGS__), true))

static void *allocate_with(const char *name) {
    CALL(malloc, SIZE)
    CALL(__libc_malloc, SIZE)
    CALL(calloc, 1, SIZE)
    CALL(__libc_calloc, 1, SIZE)
    CALL(realloc, NULL, SIZE)
    CALL(__libc_realloc, NULL, SIZE)
    CALL(reallocarray, NULL, 1, SIZE)
    CALL(aligned_alloc, ALIGNMENT, SIZE)
    CALL(memalign, ALIGNMENT, SIZE)
    CALL(__libc_memalign, ALIGNMENT, SIZE)
    CALL(valloc, SIZE)
    CALL(__libc_valloc, SIZE)
    CALL(pvalloc, SIZE)
    CALL(__libc_pvalloc, SIZE)
    NAMED(posix_memalign, posix_memalign_block())
    NAMED(strdup, strdup_block())
    return NULL;
}

static bool free_with(const char *name, void *block) {
    CALL_VOID(free, block)
    CALL_VOID(__libc_free, block)
    CALL_VOID(cfree, block)
    // The sizes are wrong on purpose: they must be ignored.
    CALL_VOID(free_sized, block, 1)
    CALL_VOID(free_aligned_sized, block, ALIGNMENT, GIB)
    return false;
}

static bool ask_with(const char *name) {
    NAMED(malloc_usable_size, malloc_usable_size(NULL) == 0)
    NAMED(malloc_trim, malloc_trim(0) >= 0)
    NAMED(mallopt, mallopt(M_TRIM_THRESHOLD, MIB) == 1)
    NAMED(__libc_mallopt, __libc_mallopt(M_TRIM_THRESHOLD, MIB) == 1)
    NAMED(mallinfo, mallinfo().uordblks < SIZE)
    NAMED(__libc_mallinfo, __libc_mallinfo().uordblks < SIZE)
    NAMED(mallinfo2, mallinfo2().uordblks < SIZE)
    NAMED(malloc_info, malloc_info(0, stderr) == 0)
    CALL_VOID(malloc_stats, )
    return false;
}

PROBE(allocating_name) {
    size_t before = bytes_in_use();
    void *block = allocate_with(arguments[0]);
    CHECK(malloc_usable_size(block) >= SIZE);
    CHECK(bytes_in_use() >= before + SIZE);
    free(block);
    CHECK(bytes_in_use() < before + SIZE);
}

PROBE(freeing_name) {
    EACH(size, sizes) {
        free(malloc(*size));
        size_t before = bytes_in_use();
        void *block = block_filled(*size, 'f');
        errno = EDOM;
        CHECK(free_with(arguments[0], block) && free_with(arguments[0], NULL));
        CHECK(errno == EDOM);
        CHECK(bytes_in_use() <= before);
        heap_exercise();
    }
}

PROBE(page_names) {
    size_t page = (size_t)getpagesize();
    EACH(size, sizes) {
        CHECK(is_aligned(valloc(*size), page));
        void *block = pvalloc(*size);
        CHECK(is_aligned(block, page));
        CHECK(malloc_usable_size(block) >= (*size + page - 1) / page * page);
    }
}

static void *do_nothing(void *unused) {
    return unused;
}

// These allocate inside the loader.
static bool loader_call(const char *name) {
    NAMED(dlsym, !dlsym(RTLD_NEXT, "no_such_symbol") && dlerror())
    NAMED(dlopen, library_open("libm.so.6", RTLD_LOCAL))
    NAMED(pthread_create, !thread_join(thread_start(do_nothing, NULL)))
    return false;
}

static void *first_block;

EARLY_PROBE(first_call) {
    const char *name = arguments[0];
    first_block = allocate_with(name);
    CHECK(first_block || free_with(name, NULL) || ask_with(name) || loader_call(name));
    heap_exercise();
}

PROBE(first_call) {
    free(first_block);
    heap_exercise();
}

// libc has not yet set `environ` at this first call. The options must count all the same.
EARLY_PROBE(is_limited) {
    free(malloc(1));
}

PROBE(is_limited) {
    puts(malloc(number(arguments[0])) ? "not limited" : "limited");
}

PROBE(is_secure) {
    CHECK(getauxval(AT_SECURE) && getenv("BINNED_LIMIT"));
}
