// Prepare handlers run in the reverse order of their registration, and the others in that order.
// Ours are registered before anyone's, so the heap is locked only while no other handler runs.
#include "shim.h"

#include "allocator/fork.h"

#include <dlfcn.h>
#include <pthread.h>

typedef void fork_handler(void);

static int (*register_with_glibc)(fork_handler *, fork_handler *, fork_handler *, void *module);

static void register_ours(void) {
    void *next = dlsym(RTLD_NEXT, "__register_atfork");
    // Linked after libc, the shim has no next library, and is not the program's malloc either.
    register_with_glibc = next ? next : dlsym(RTLD_DEFAULT, "__register_atfork");
    register_with_glibc(fork_prepare, fork_resume_parent, fork_resume_child, NULL);
}

void fork_register_handlers(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, register_ours);
}

// What pthread_atfork calls.
EXPORT(int, __register_atfork, fork_handler *prepare, fork_handler *parent, fork_handler *child,
       void *module) {
    fork_register_handlers();
    lock_acquire(&fork_registration_lock);
    int error = register_with_glibc(prepare, parent, child, module);
    lock_release(&fork_registration_lock);
    return error;
}
