// Using objects from several threads. Include <binned/objects.h> instead.
// A thread needs a guard whenever it touches objects while another thread may collect.
#ifndef BND_OBJECTS_GUARD_H
#define BND_OBJECTS_GUARD_H

#include <binned/objects/types.h>

#ifdef __cplusplus
extern "C" {
#endif

// No collection runs between these two. Guards nest.
BND_API void bnd_guard_enter(void);
BND_API void bnd_guard_leave(void);

// A guard from here to the end of the block.
#define BND_GUARD()                                                                       \
    __attribute__((cleanup(bnd_private_guard_end), unused)) const int BND_PRIVATE_FRESH = \
        (bnd_guard_enter(), 0)

// Steps out of all of this thread's guards, around I/O or a wait. Touch no object until
// bnd_guard_resume, which takes what this returned.
BND_API unsigned bnd_guard_suspend(void);
BND_API void bnd_guard_resume(unsigned suspended);

BND_API void bnd_private_safepoint(void);

// Lets a waiting collection run. Inside a nested guard or a hook it does nothing, because the code
// around those counts on its locals.
static inline void bnd_safepoint(void) {
    if (BND_PRIVATE_UNLIKELY(__atomic_load_n(&bnd_private_signals.stop, __ATOMIC_RELAXED))) {
        bnd_private_safepoint();
    }
}

static inline void bnd_private_guard_end(const int *guard) {
    (void)guard;
    bnd_guard_leave();
}

#ifdef __cplusplus
}
#endif

#endif
