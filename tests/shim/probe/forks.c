// fork, with other threads and other handlers at work.
#include "probe.h"

#include <semaphore.h>
#include <stdatomic.h>

enum { SETTLE_MICROSECONDS = 50000 };

static void *exercise_once(void *unused) {
    heap_exercise();
    return unused;
}

static void exercise_on_two_threads(void) {
    pthread_t thread = thread_start(exercise_once, NULL);
    heap_exercise();
    thread_join(thread);
}

static atomic_bool stopping;
static _Atomic(void *) passed_block;

// Spends its time on the slow paths, where the locks are.
static void *churn(void *unused) {
    for (size_t round = 0; !stopping; round++) {
        free(atomic_exchange(&passed_block, malloc(sizes[round % SIZE_COUNT])));
        chain_free(chain_allocate(48, 16 * KIB));
        if (round % 64 == 0) {
            malloc_trim(0);
        }
    }
    return unused;
}

static void child_of_churn(void) {
    free(passed_block);
    exercise_on_two_threads();
    malloc_trim(0);
}

static void fork_amid_churn(int forks) {
    pthread_t threads[3];
    EACH(thread, threads) {
        *thread = thread_start(churn, NULL);
    }
    for (int i = 0; i < forks; i++) {
        child_run(child_of_churn);
    }
    stopping = true;
    EACH(thread, threads) {
        thread_join(*thread);
    }
}

PROBE(fork_while_threads_allocate) {
    fork_amid_churn(40);
}

static void register_allocating_handlers(void) {
    CHECK(pthread_atfork(heap_exercise, heap_exercise, heap_exercise) == 0);
}

EARLY_PROBE(fork_handlers_allocate) {
    if (equal(arguments[0], "first")) {
        register_allocating_handlers();
    }
}

PROBE(fork_handlers_allocate) {
    heap_exercise();
    // Enough of them that glibc allocates for its list, while it holds the list's lock.
    for (int i = 0; i < 100; i++) {
        CHECK(pthread_atfork(NULL, NULL, NULL) == 0);
    }
    if (equal(arguments[0], "last")) {
        register_allocating_handlers();
    }
    fork_amid_churn(3);
}

static pthread_mutex_t library_mutex = PTHREAD_MUTEX_INITIALIZER;
static sem_t holding, forking;

static void library_prepare(void) {
    sem_post(&forking);
    pthread_mutex_lock(&library_mutex);
}

// Waits for another thread that allocates, so the heap must be unlocked by now.
static void library_resume(void) {
    pthread_mutex_unlock(&library_mutex);
    exercise_on_two_threads();
}

static void *allocate_under_mutex(void *unused) {
    pthread_mutex_lock(&library_mutex);
    sem_post(&holding);
    sem_wait(&forking);
    heap_exercise();
    pthread_mutex_unlock(&library_mutex);
    return unused;
}

EARLY_PROBE(fork_handler_takes_mutex) {
    CHECK(pthread_atfork(library_prepare, library_resume, library_resume) == 0);
}

PROBE(fork_handler_takes_mutex) {
    sem_init(&holding, 0, 0);
    sem_init(&forking, 0, 0);
    pthread_t thread = thread_start(allocate_under_mutex, NULL);
    sem_wait(&holding);
    child_run(heap_exercise);
    thread_join(thread);
}

// getline calls this with its stream locked. It stalls until fflush waits for the stream and fork
// waits for fflush, then gives a line so long that getline must grow its buffer.
static ssize_t read_slowly(void *cookie, char *buffer, size_t size) {
    size_t *given = cookie;
    if (*given == 0) {
        sem_post(&holding);
        sem_wait(&forking);
        usleep(SETTLE_MICROSECONDS);
        heap_exercise();
    }
    memset(buffer, *given < MIB ? 'x' : '\n', size);
    *given += size;
    return (ssize_t)size;
}

static void *read_line(void *stream) {
    char *line = NULL;
    size_t capacity = 0;
    CHECK(getline(&line, &capacity, stream) > (ssize_t)MIB);
    return line;
}

static void *flush_all(void *unused) {
    fflush(NULL);
    return unused;
}

static void use_stdio(void) {
    CHECK(fclose(fopen("/dev/null", "w")) == 0);
    thread_join(thread_start(flush_all, NULL));
}

PROBE(fork_amid_stdio) {
    sem_init(&holding, 0, 0);
    sem_init(&forking, 0, 0);
    // glibc treats the stdio lock differently while there is only one thread.
    child_run(use_stdio);
    size_t given = 0;
    FILE *stream = fopencookie(&given, "r", (cookie_io_functions_t){.read = read_slowly});
    pthread_t reader = thread_start(read_line, stream);
    sem_wait(&holding);
    pthread_t flusher = thread_start(flush_all, NULL);
    usleep(SETTLE_MICROSECONDS);
    sem_post(&forking);
    child_run(use_stdio);
    free(thread_join(reader));
    thread_join(flusher);
    fclose(stream);
    use_stdio();
}

static void exit_normally(void) {
    exit(0);
}

PROBE(fork_and_move) {
    CHECK(chdir(arguments[0]) == 0);
    child_run(exit_normally);
}
