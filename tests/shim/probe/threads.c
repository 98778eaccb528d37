// The ends of threads, their stacks and TLS, and what the allocator leaves in a process.
#include "probe.h"
#include "tests/shim/fixtures/fixtures.h"

#include <binned/malloc.h>
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <signal.h>

static pthread_key_t key;
static size_t first_allocating_round;

static void allocate_a_little(void) {
    for (size_t size = 16; size <= 16 * KIB; size *= 4) {
        chain_free(chain_allocate(size, 4 * size));
    }
}

// Sets its key again, so that it also runs in the last round, after the allocator's destructor.
static void key_destroy(void *value) {
    size_t round = (size_t)value;
    if (round >= first_allocating_round) {
        allocate_a_little();
    }
    pthread_setspecific(key, (void *)(round + 1));
}

static void *set_key(void *block) {
    if (first_allocating_round == 0) {
        allocate_a_little();
    }
    pthread_setspecific(key, (void *)1);
    return block;
}

static void run_threads(int count) {
    for (int i = 0; i < count; i++) {
        thread_join(thread_start(set_key, NULL));
    }
}

// Argument: the round of destructors in which a thread first allocates; 0 for its body.
PROBE(key_destructors) {
    first_allocating_round = number(arguments[0]);
    heap_exercise();
    CHECK(pthread_key_create(&key, key_destroy) == 0);
    run_threads(500);
    size_t warm = resident_bytes();
    run_threads(3000);
    CHECK(resident_bytes() < warm + MIB);
}

// From the 33rd key on, pthread_setspecific allocates.
EARLY_PROBE(many_keys) {
    for (int i = 0; i < 100; i++) {
        CHECK(pthread_key_create(&key, key_destroy) == 0);
    }
}

PROBE(many_keys) {
    run_threads(10);
}

static void *exercise_deep_in_stack(void *unused) {
    char frames_of_the_program[4 * KIB];
    memset(opaque_pointer(frames_of_the_program), 0, sizeof frames_of_the_program);
    heap_exercise();
    free(memalign(MIB, MIB));
    malloc_trim(0);
    CHECK(bytes_in_use() < GIB);
    return unused;
}

PROBE(smallest_stack) {
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    CHECK(pthread_attr_setstacksize(&attributes, (size_t)PTHREAD_STACK_MIN) == 0);
    CHECK(pthread_create(&thread, &attributes, exercise_deep_in_stack, NULL) == 0);
    thread_join(thread);
}

static pthread_barrier_t loaded;
static void *libraries[64];

static void *use_plugins(void *unused) {
    pthread_barrier_wait(&loaded);
    for (void **plugin = libraries; *plugin; plugin++) {
        char *storage = LIBRARY_SYMBOL(*plugin, plugin_storage)();
        CHECK(block_holds(storage, PLUGIN_STORAGE_SIZE, 0));
        memset(storage, 't', PLUGIN_STORAGE_SIZE);
    }
    heap_exercise();
    return unused;
}

static void *use_allocator(void *unused) {
    pthread_barrier_wait(&loaded);
    EACH(size, sizes) {
        void *block = LIBRARY_SYMBOL(libraries[0], bnd_malloc)(*size);
        CHECK(block && LIBRARY_SYMBOL(libraries[0], bnd_usable_size)(block) >= *size);
        LIBRARY_SYMBOL(libraries[0], bnd_free)(block);
    }
    heap_exercise();
    return unused;
}

// The threads are older than the libraries, so their TLS has to grow.
static void load_amid_threads(char **paths, void *(*use)(void *)) {
    pthread_t threads[4];
    pthread_barrier_init(&loaded, NULL, COUNT(threads) + 1);
    EACH(thread, threads) {
        *thread = thread_start(use, NULL);
    }
    for (size_t i = 0; paths[i]; i++) {
        CHECK(i + 1 < COUNT(libraries));
        libraries[i] = library_open(paths[i], RTLD_LOCAL);
    }
    use(NULL);
    EACH(thread, threads) {
        thread_join(*thread);
    }
    for (void **library = libraries; *library; library++) {
        CHECK(dlclose(*library) == 0);
    }
    child_run(heap_exercise);
}

PROBE(plugins_with_tls) {
    load_amid_threads(arguments, use_plugins);
}

PROBE(load_allocator) {
    load_amid_threads(arguments, use_allocator);
}

static int descriptors_open(void) {
    int count = 0;
    for (int descriptor = 0, end = getdtablesize(); descriptor < end; descriptor++) {
        count += fcntl(descriptor, F_GETFD) >= 0;
    }
    return count;
}

static int descriptors_at_start;

EARLY_PROBE(leaves_no_trace) {
    descriptors_at_start = descriptors_open();
}

PROBE(leaves_no_trace) {
    chain_free(chain_allocate(1000, 64 * MIB));
    heap_exercise();
    CHECK(proc_number("/proc/self/status", "Threads:") == 1);
    CHECK(descriptors_open() == descriptors_at_start);
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action = {0};
        sigaction(number, NULL, &action);
        CHECK(action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN);
    }
    // EINVAL is the answer to a process with threads. A container may forbid the call itself.
    CHECK(unshare(CLONE_VM) == 0 || errno != EINVAL);
    closefrom(STDERR_FILENO + 1);
    heap_exercise();
}

static void *outlive_main(void *main_thread) {
    thread_join((pthread_t)main_thread);
    heap_exercise();
    puts("outlived main");
    return NULL;
}

// The process ends only if the allocator has no thread left running.
PROBE(main_thread_exits) {
    chain_free(chain_allocate(1000, 16 * MIB));
    thread_start(outlive_main, (void *)pthread_self());
    pthread_exit(NULL);
}
