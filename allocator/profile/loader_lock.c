// glibc does not say where the lock is. It is the one recursive mutex among the loader's variables
// that a thread holds once more inside dl_iterate_phdr than outside.
#include "loader_lock.h"

#include "allocator/base.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <unistd.h>

// A static program has no loader.
#pragma weak dlsym
#pragma weak dladdr1

// Deeper than a thread holds any of the loader's other locks.
#define NESTING 8

static pthread_mutex_t *loader_lock;
static const struct r_debug *loader_state;

struct search {
    struct range variables;
    unsigned depth;
};

static int search_inside(struct dl_phdr_info *info, size_t size, void *context) {
    (void)info, (void)size;
    struct search *search = context;
    if (++search->depth < NESTING) {
        return dl_iterate_phdr(search_inside, search);
    }
    pid_t self = gettid();
    for (uintptr_t at = search->variables.start;
         at + sizeof(pthread_mutex_t) <= search->variables.end; at += sizeof(void *)) {
        pthread_mutex_t *mutex = (pthread_mutex_t *)at;
        if (mutex->__data.__kind == PTHREAD_MUTEX_RECURSIVE && mutex->__data.__owner == self &&
            mutex->__data.__count >= NESTING) {
            loader_lock = mutex;
        }
    }
    return 1;
}

void loader_lock_find(void) {
    void *variables = dlsym(RTLD_DEFAULT, "_rtld_global");
    loader_state = dlsym(RTLD_DEFAULT, "_r_debug");
    Dl_info info;
    const ElfW(Sym) *symbol = NULL;
    if (variables && loader_state && dladdr1(variables, &info, (void **)&symbol, RTLD_DL_SYMENT) &&
        symbol) {
        uintptr_t start = (uintptr_t)variables;
        dl_iterate_phdr(search_inside,
                        &(struct search){.variables = {start, start + symbol->st_size}});
    }
}

bool loader_lock_reset(void) {
    if (!loader_lock) {
        return false;
    }
    bool was_unmapping = loader_lock->__data.__lock && loader_state->r_state == RT_DELETE;
    *loader_lock = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    return !was_unmapping;
}
