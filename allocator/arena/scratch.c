// Frees a thread's scratch stacks when it ends.
#include "request.h"
#include "stack.h"

#include <pthread.h>
#include <sys/mman.h>

#define STACKS 2

__thread bnd_arena *bnd_private_scratch __attribute__((tls_model("initial-exec")));

static pthread_key_t thread_end;

// A later destructor that uses them enrols again, and so brings this one round once more.
static void scratch_destroy(void *own) {
    bnd_arena *pair = own;
    for (size_t index = 0; index < STACKS; index++) {
        bnd_arena_destroy(&pair[index]);
    }
    munmap(pair, STACKS * sizeof *pair);
    bnd_private_scratch = NULL;
}

static void key_create(void) {
    if (pthread_key_create(&thread_end, scratch_destroy)) {
        bnd_private_fail("the process has no thread key left for scratch stacks");
    }
}

bnd_arena *bnd_private_scratch_enrol(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, key_create);
    // Not in TLS, which a dlopened library has little of, nor on the heap, which may be at its
    // limit.
    bnd_arena *pair = mmap(NULL, STACKS * sizeof *pair, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pair == MAP_FAILED) {
        return stack_roomless_ends; // and the next use tries again
    }
    pthread_setspecific(thread_end, pair);
    return bnd_private_scratch = pair;
}
