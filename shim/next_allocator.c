// Passes a pointer that is not ours, such as a block from an RTLD_DEEPBIND plugin, to the
// allocator that ours hides.
#include "shim.h"

#include "allocator/message.h"

#include <dlfcn.h>
#include <errno.h>

// dlsym frees the text of the last dlerror, and itself takes locks, so each is looked up once.
static void *next_function(void *_Atomic *found, const char *name, const void *block) {
    void *function = relaxed_load(found);
    if (!function && !(function = dlsym(RTLD_NEXT, name))) {
        message_fail("%s of %p, which did not come from malloc", name, block);
    }
    relaxed_store(found, function);
    return function;
}

void foreign_free(void *block) {
    static void *_Atomic found;
    int saved_errno = errno;
    ((void (*)(void *))next_function(&found, "free", block))(block);
    errno = saved_errno;
}

void *foreign_realloc(void *block, size_t size) {
    static void *_Atomic found;
    return ((void *(*)(void *, size_t))next_function(&found, "realloc", block))(block, size);
}

size_t foreign_usable_size(const void *block) {
    static void *_Atomic found;
    return ((size_t(*)(const void *))next_function(&found, "malloc_usable_size", block))(block);
}
