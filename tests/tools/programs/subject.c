// Uses memory in known ways. Each argument is one step, and they are taken in order.
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MB = 1000000, BLOCK = 40 * MB, THREADS = 4, SLOTS = 1000, ROUNDS = 50000 };

__attribute__((weak)) void *mallocx(size_t size, int flags);
__attribute__((weak)) void *rallocx(void *block, size_t size, int flags);
__attribute__((weak)) void sdallocx(void *block, size_t size, int flags);

static void *volatile held;
static char **rest; // the steps still to come

static void hold(void) {
    held = memset(malloc(BLOCK), 1, BLOCK);
}

static void drop(void) {
    free(held);
    held = NULL;
}

// NOLINTBEGIN(clang-analyzer-unix.Malloc): what is left is the point.
// Leaves 8 MB, and has 11 MB at the peak.
static void calls(void) {
    held = calloc(1000, 1000);
    held = realloc(malloc(10), MB);
    held = reallocarray(NULL, 1000, 1000);
    held = aligned_alloc(64, MB);
    held = memalign(4096, MB);
    held = valloc(MB);
    void *block = NULL;
    if (posix_memalign(&block, 256, MB) != 0 || realloc(block, PTRDIFF_MAX)) {
        abort();
    }
    char *text = memset(calloc(3, MB), 'x', MB - 1);
    held = strdup(text);
    free(text);
}

// Leaves 2 MB.
static void jemalloc_calls(void) {
    free(mallocx(MB, 0));
    sdallocx(malloc(MB), MB, 0);
    held = rallocx(mallocx(MB, 0), 2 * MB, 0);
}
// NOLINTEND(clang-analyzer-unix.Malloc)

static void *_Atomic slots[SLOTS];

static void *slots_churn(void *seed_word) {
    unsigned seed = (unsigned)(uintptr_t)seed_word;
    for (int round = 0; round < ROUNDS; round++) {
        void *block = realloc(malloc(8), 1 + (size_t)rand_r(&seed) % 5000);
        free(atomic_exchange(&slots[rand_r(&seed) % SLOTS], block));
    }
    return NULL;
}

// Leaves nothing, though each thread frees the others' blocks.
static void threads(void) {
    pthread_t ids[THREADS];
    for (uintptr_t i = 0; i < THREADS; i++) {
        pthread_create(&ids[i], NULL, slots_churn, (void *)i);
    }
    for (int i = 0; i < THREADS; i++) {
        pthread_join(ids[i], NULL);
    }
    for (int i = 0; i < SLOTS; i++) {
        free(slots[i]);
    }
}

// The child takes the next step and waits; the parent goes on from the one after.
static void child(void) {
    int done[2];
    char byte = 0;
    if (pipe(done) != 0) {
        abort();
    }
    if (fork() == 0) {
        if (strcmp(*rest, "hold") == 0) {
            hold();
        }
        (void)!write(done[1], &byte, 1);
        pause();
    }
    (void)!read(done[0], &byte, 1);
    rest++;
}

static void checkpoint(void) {
    raise(SIGSTOP);
}

static void nap(void) {
    usleep(150000);
}

static void replace(void) {
    execvp(*rest, rest);
    abort();
}

static void quit(void) {
    _exit(0);
}

static void *steps_take(void *unused);

static void main_thread_end(void) {
    pthread_t id;
    pthread_create(&id, NULL, steps_take, NULL);
    pthread_exit(NULL);
}

static void *steps_take(void *unused) {
    static const struct {
        const char *name;
        void (*take)(void);
    } steps[] = {{"hold", hold},       {"drop", drop},
                 {"calls", calls},     {"jemalloc-calls", jemalloc_calls},
                 {"threads", threads}, {"child", child},
                 {"nap", nap},         {"checkpoint", checkpoint},
                 {"exec", replace},    {"end-main", main_thread_end},
                 {"quit", quit},       {NULL, NULL}};
    while (*rest) {
        size_t i = 0;
        while (steps[i].name && strcmp(steps[i].name, *rest) != 0) {
            i++;
        }
        if (!steps[i].name) {
            abort();
        }
        rest++;
        steps[i].take();
    }
    return unused;
}

int main(int count, char **words) {
    (void)count;
    rest = words + 1;
    steps_take(NULL);
    return 0;
}
