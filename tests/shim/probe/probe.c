#include "probe.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>
#include <time.h>

enum { DEADLOCK_SECONDS = 20 };

extern const struct probe *const __start_probes[], *const __stop_probes[];

const size_t sizes[SIZE_COUNT] = {0,    1,    16,    24,       100,    1000,    4096,
                                  8192, 8193, 20000, 64 * KIB, 300000, 3 * MIB, 40 * MIB};

static bool probe_found;

// Not alarm(): the thread that hangs may be one that blocks signals.
static void deadline_start(void) {
    timer_t timer;
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL};
    CHECK(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
    timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_sec = DEADLOCK_SECONDS}, NULL);
}

static void probes_run(char **words, bool early) {
    CHECK(words[1]);
    size_t length = strlen(words[1]);
    for (const struct probe *const *probe = __start_probes; probe < __stop_probes; probe++) {
        const char *name = (*probe)->name;
        if ((*probe)->early == early && strncmp(name, words[1], length) == 0 &&
            equal(name + length, early ? "_early" : "")) {
            probe_found = true;
            (*probe)->run(words + 2);
        }
    }
}

static void before_constructors(int count, char **words) {
    (void)count;
    deadline_start();
    probes_run(words, true);
}
__attribute__((used, section(".preinit_array"))) static void (*const preinit)(int, char **) =
    before_constructors;

int main(int count, char **words) {
    (void)count;
    // The loader only warns of a library that it cannot preload, so the tests read this line.
    Dl_info provider;
    CHECK(dladdr(dlsym(RTLD_DEFAULT, "malloc"), &provider));
    char line[KIB];
    int length = snprintf(line, sizeof line, "malloc is in %s\n", provider.dli_fname);
    CHECK(write(STDOUT_FILENO, line, (size_t)length) == length);

    probes_run(words, false);
    CHECK(probe_found);
    return 0;
}

size_t number(const char *text) {
    CHECK(text);
    return strtoull(text, NULL, 0);
}

bool equal(const char *text, const char *other) {
    return text && strcmp(text, other) == 0;
}

size_t opaque(size_t value) {
    __asm__ volatile("" : "+r"(value));
    return value;
}

void *opaque_pointer(void *pointer) {
    return (void *)opaque((size_t)pointer);
}

bool is_aligned(const void *block, size_t alignment) {
    return block && opaque((size_t)block) % alignment == 0;
}

void *block_filled(size_t size, int byte) {
    void *block = malloc(size);
    CHECK(block);
    return memset(block, byte, size);
}

bool block_holds(const void *block, size_t size, int byte) {
    const unsigned char *bytes = block;
    return block && (size == 0 || (bytes[0] == byte && memcmp(bytes, bytes + 1, size - 1) == 0));
}

struct chain chain_allocate(size_t size, size_t bytes) {
    struct chain chain = {0};
    for (void **block; chain.bytes < bytes && (block = malloc(size)); chain.bytes += size) {
        memset(block, 'c', size);
        *block = chain.first;
        chain.first = block;
    }
    return chain;
}

void chain_free(struct chain chain) {
    while (chain.first) {
        void **block = chain.first;
        chain.first = *block;
        free(block);
    }
}

void heap_exercise(void) {
    static const size_t chain_sizes[] = {48, 1000, 5000, 100000};
    EACH(size, chain_sizes) {
        struct chain chain = chain_allocate(*size, MIB / 2);
        CHECK(chain.bytes >= MIB / 2);
        chain_free(chain);
    }
    enum { MARKED = 16 };
    void *growing = block_filled(MARKED, 'g');
    for (size_t size = MARKED; size <= 64 * MIB; size *= size < 256 * KIB ? 4 : 256) {
        growing = realloc(growing, size);
        CHECK(block_holds(growing, MARKED, 'g'));
    }
    free(growing);
    void *zeroed = calloc(100, KIB);
    CHECK(block_holds(zeroed, 100 * KIB, 0));
    free(zeroed);
}

pthread_t thread_start(void *(*run)(void *), void *argument) {
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, run, argument) == 0);
    return thread;
}

void *thread_join(pthread_t thread) {
    void *result = NULL;
    CHECK(pthread_join(thread, &result) == 0);
    return result;
}

void child_run(void (*in_child)(void)) {
    pid_t child = fork();
    CHECK(child >= 0);
    if (child == 0) {
        deadline_start();
        in_child();
        _exit(0);
    }
    int status = 0;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

// Does not allocate, so that measuring the heap leaves it as it is.
size_t proc_number(const char *path, const char *label) {
    char text[4 * KIB] = "";
    int file = open(path, O_RDONLY);
    CHECK(read(file, text, sizeof text - 1) > 0);
    close(file);
    const char *found = strstr(text, label);
    CHECK(found);
    return strtoull(found + strlen(label), NULL, 10);
}

size_t resident_bytes(void) {
    return proc_number("/proc/self/smaps_rollup", "Anonymous:") * KIB;
}

size_t bytes_in_use(void) {
    struct mallinfo2 info = mallinfo2();
    return info.uordblks + info.hblkhd;
}
