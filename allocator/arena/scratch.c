// Frees a thread's scratch stacks when it ends.
#include "request.h"

#include <pthread.h>

__thread bnd_private_scratch_pair bnd_private_scratch __attribute__((tls_model("initial-exec")));

static pthread_key_t thread_end;

// A later destructor that uses them enrols again, and so brings this one round once more.
static void scratch_destroy(void *own) {
    bnd_private_scratch_pair *pair = own;
    for (size_t index = 0; index < COUNT_OF(pair->arenas); index++) {
        bnd_arena_destroy(&pair->arenas[index]);
    }
    pair->enrolled = false;
}

static void key_create(void) {
    if (pthread_key_create(&thread_end, scratch_destroy)) {
        bnd_private_fail("the process has no thread key left for scratch stacks");
    }
}

void bnd_private_scratch_enrol(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, key_create);
    bnd_private_scratch.enrolled = pthread_setspecific(thread_end, &bnd_private_scratch) == 0;
}
