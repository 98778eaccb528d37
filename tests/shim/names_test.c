// The names that the shim defines.
#include "subject.h"

#define ALLOCATING                                                                          \
    "malloc", "calloc", "realloc", "aligned_alloc", "posix_memalign", "memalign", "valloc", \
        "pvalloc", "__libc_malloc", "__libc_calloc", "__libc_realloc", "__libc_memalign",   \
        "__libc_valloc", "__libc_pvalloc"
#define FREEING "free", "free_sized", "free_aligned_sized", "cfree", "__libc_free"
#define ASKING                                                                              \
    "malloc_usable_size", "malloc_trim", "mallopt", "mallinfo", "mallinfo2", "malloc_info", \
        "malloc_stats", "__libc_mallopt", "__libc_mallinfo"

static const char *exports(const char *library) {
    return must("nm -D --defined-only --without-symbol-versions %s", library);
}

Test(names, are_exported) {
    const char *symbols = exports(SHIM);
    FOR_WORDS(name, ALLOCATING, FREEING, ASKING) {
        cr_expect(occurrences(symbols, text(" %s\n", name)) == 1, "%s is missing", name);
    }
}

Test(names, allocate_from_the_one_heap) {
    FOR_WORDS(name, ALLOCATING, "reallocarray", "strdup") {
        probe("allocating_name %s", name);
    }
}

Test(names, free_keep_errno_and_ignore_sizes) {
    FOR_WORDS(name, FREEING) {
        probe("freeing_name %s", name);
    }
}

Test(names, valloc_and_pvalloc_give_pages) {
    probe("page_names");
}

Test(names, each_may_be_the_first_call) {
    FOR_WORDS(name, ALLOCATING, ASKING, FREEING) {
        probe("first_call %s", name);
    }
}

Test(names, the_first_call_may_come_from_the_loader) {
    FOR_WORDS(name, "dlsym", "dlopen", "pthread_create") {
        probe("first_call %s", name);
    }
}

Test(names, the_first_call_may_come_during_relocation) {
    must(C_COMPILER " " OBJECTS "/programs/resolver.c.o -o resolver");
    compare_with_glibc("$preloaded ../resolver; echo done");
}

Test(names, all_twenty_forms_of_new_and_delete_are_replaced) {
    const char *symbols = exports(SHIM);
    cr_assert_eq(occurrences(symbols, " _Znw") + occurrences(symbols, " _Zna"), 8);
    cr_assert_eq(occurrences(symbols, " _Zdl") + occurrences(symbols, " _Zda"), 12);
}

Test(names, libbinned_replaces_nothing) {
    const char *symbols = exports(BUILD_DIR "/libbinned.so");
    cr_assert_gt(occurrences(symbols, " bnd_"), 0);
    cr_assert_eq(occurrences(symbols, " bnd_"), occurrences(symbols, "\n"), "%s", symbols);
}

Test(names, no_unwinder_comes_with_the_libraries) {
    FOR_WORDS(library, SHIM, BUILD_DIR "/libbinned.so") {
        cr_assert_eq(occurrences(exports(library), "_Unwind_"), 0);
        // The loader is part of glibc.
        const char *needed =
            must("objdump -p %s | awk '/NEEDED/ && !/ld-linux/ {print $2}'", library);
        cr_assert_str_eq(needed, "libc.so.6\n");
    }
}
