// The twenty forms of new and delete, under their mangled names. Most allocators replace them, and
// then they never reach malloc. Exceptions pass through: there is nothing here to undo.
#include "meter.h"

#include <dlfcn.h>

// A C program may have loaded C++ code with RTLD_LOCAL, which puts its runtime out of sight.
static void *operator_find(const char *name, void *_Atomic *cache) {
    void *function = next_find(name, cache);
    if (!function) {
        void *runtime = dlopen("libstdc++.so.6", RTLD_LAZY | RTLD_NOLOAD);
        runtime = runtime ? runtime : dlopen("libc++.so.1", RTLD_LAZY | RTLD_NOLOAD);
        runtime = runtime ? runtime : dlopen("libstdc++.so.6", RTLD_LAZY);
        function = dlsym(runtime, name);
        *cache = function;
    }
    return function;
}

// NOLINTBEGIN(bugprone-macro-parentheses): `parameters` and `arguments` bring their own.
#define NEW(name, parameters, arguments)                                                       \
    METER_API void *name parameters;                                                           \
    void *name parameters {                                                                    \
        static void *_Atomic cache;                                                            \
        return ledger_enter(((__typeof__(&name))operator_find(#name, &cache))arguments, size); \
    }

#define DELETE(name, parameters, arguments)                          \
    METER_API void name parameters;                                  \
    void name parameters {                                           \
        static void *_Atomic cache;                                  \
        ledger_remove(block);                                        \
        ((__typeof__(&name))operator_find(#name, &cache)) arguments; \
    }
// NOLINTEND(bugprone-macro-parentheses)

// Each form exists for one object and for an array.
#define NEW_BOTH(suffix, ...) NEW(_Znwm##suffix, __VA_ARGS__) NEW(_Znam##suffix, __VA_ARGS__)
#define DELETE_BOTH(suffix, ...) \
    DELETE(_ZdlPv##suffix, __VA_ARGS__) DELETE(_ZdaPv##suffix, __VA_ARGS__)

NEW_BOTH(, (size_t size), (size))
NEW_BOTH(RKSt9nothrow_t, (size_t size, const void *tag), (size, tag))
NEW_BOTH(St11align_val_t, (size_t size, size_t alignment), (size, alignment))
NEW_BOTH(St11align_val_tRKSt9nothrow_t, (size_t size, size_t alignment, const void *tag),
         (size, alignment, tag))

DELETE_BOTH(, (void *block), (block))
DELETE_BOTH(m, (void *block, size_t size), (block, size))
DELETE_BOTH(RKSt9nothrow_t, (void *block, const void *tag), (block, tag))
DELETE_BOTH(St11align_val_t, (void *block, size_t alignment), (block, alignment))
DELETE_BOTH(mSt11align_val_t, (void *block, size_t size, size_t alignment),
            (block, size, alignment))
DELETE_BOTH(St11align_val_tRKSt9nothrow_t, (void *block, size_t alignment, const void *tag),
            (block, alignment, tag))
