// Prepare handlers run in the reverse order of their registration, and the others in that order.
// Ours are registered before anyone's, so the heap is locked only while no other handler runs.
#include "shim.h"

#include "allocator/fork.h"

#include <dlfcn.h>

typedef void fork_handler(void);

typedef int fork_registrar(fork_handler *, fork_handler *, fork_handler *, void *module);

static fork_registrar *glibc_registrar(void) {
    static fork_registrar *_Atomic found;
    if (!relaxed_load(&found)) {
        void *next = dlsym(RTLD_NEXT, "__register_atfork");
        // Linked after libc, the shim has no next library, and is not the program's malloc either.
        relaxed_store(&found,
                      (fork_registrar *)(next ? next : dlsym(RTLD_DEFAULT, "__register_atfork")));
    }
    return relaxed_load(&found);
}

void fork_register_handlers(void) {
    static bool registered;
    fork_registrar *registrar = glibc_registrar();
    lock_acquire(&fork_registration_lock);
    registered =
        registered || registrar(fork_prepare, fork_resume_parent, fork_resume_child, NULL) == 0;
    lock_release(&fork_registration_lock);
}

// What pthread_atfork calls.
EXPORT(int, __register_atfork, fork_handler *prepare, fork_handler *parent, fork_handler *child,
       void *module) {
    fork_register_handlers();
    lock_acquire(&fork_registration_lock);
    int error = glibc_registrar()(prepare, parent, child, module);
    lock_release(&fork_registration_lock);
    return error;
}
