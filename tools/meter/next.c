#include "meter.h"

#include <dlfcn.h>
#include <errno.h>

static void *_Atomic free_cache;

void *next_find(const char *name, void *_Atomic *cache) {
    static char absent;
    void *function = atomic_load_explicit(cache, memory_order_relaxed);
    if (!function) {
        int saved_errno = errno;
        // dlsym may call free, so that one must be known before anything can have been allocated.
        if (!free_cache) {
            free_cache = dlsym(RTLD_NEXT, "free");
        }
        function = dlsym(RTLD_NEXT, name);
        function = function ? function : &absent;
        *cache = function;
        errno = saved_errno;
    }
    return function == &absent ? NULL : function;
}

void next_free(void *block) {
    void (*function)(void *) = (void (*)(void *))next_find("free", &free_cache);
    function(block);
}
