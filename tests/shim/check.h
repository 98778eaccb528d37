// For the programs that the tests start, which cannot use Criterion.
#pragma once

#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define GIB ((size_t)1 << 30)
#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

// The status of a program whose situation this machine does not allow.
enum { STATUS_SKIPPED = 77 };

// Reports on stdout, because stderr is often what a test examines.
#define CHECK(condition) ((condition) ? (void)0 : check_fail(__FILE__, __LINE__, #condition))

__attribute__((noreturn)) static inline void check_fail(const char *file, int line,
                                                        const char *condition) {
    dprintf(STDOUT_FILENO, "%s:%d: not true: %s\n", file, line, condition);
    _exit(1);
}

static inline void *library_open(const char *path, int flags) {
    void *library = dlopen(path, RTLD_NOW | flags);
    if (!library) {
        check_fail(__FILE__, __LINE__, dlerror());
    }
    return library;
}

// The function or variable `name` of a library, with the type that its declaration gives it.
#define LIBRARY_SYMBOL(library, name) ((__typeof__(&(name)))library_symbol(library, #name))

static inline void *library_symbol(void *library, const char *name) {
    void *symbol = dlsym(library, name);
    if (!symbol) {
        check_fail(__FILE__, __LINE__, dlerror());
    }
    return symbol;
}
