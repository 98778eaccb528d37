// Scenarios of how the stack looks.
#include "subject.h"

#include "tools/bench/random.h"

#include <alloca.h>
#include <dlfcn.h>
#include <execinfo.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>

static uint64_t walk_random = 1;
static size_t samples;
static FILE *expected;
static void walk(int depth);

// Each block has a size of its own. Writes that, and the callers as the compiler's unwinder has
// them.
SITE void sample(void) {
    enum { DEPTH = 64 };
    void *frames[DEPTH];
    int depth = backtrace(frames, DEPTH);
    kept = malloc(++samples);
    fprintf(expected, "%zu", samples);
    for (int index = 1; index < depth; index++) {
        fprintf(expected, " %p", frames[index]);
    }
    fputc('\n', expected);
}

SITE void plain_frame(int depth) {
    walk(depth);
}

SITE void twin_frame(int depth) {
    walk(depth);
}

// The others' return addresses are left standing in the memory that this one skips.
SITE void variable_frame(int depth) {
    kept = alloca(16 * (1 + random_below(&walk_random, 8)));
    walk(depth);
    kept = NULL;
}

SITE void realigned_frame(int depth) {
    _Alignas(128) char aligned[8];
    kept = aligned;
    kept = alloca(1 + random_below(&walk_random, 64));
    walk(depth);
    kept = NULL;
}

static void on_signal(int number) {
    (void)number;
    sample();
}

// Up and down, to well past the depth at which a stack is cut.
static int depth_aimed_at(void) {
    return (750 - abs((int)(samples % 1500) - 750)) / 2;
}

static void walk(int depth) {
    const size_t wanted = 3000;
    while (samples < wanted &&
           (!depth || random_below(&walk_random, 10) < (depth < depth_aimed_at() ? 9 : 3))) {
        uint64_t choice = random_below(&walk_random, 1000);
        if (choice < 2) {
            raise(SIGUSR1);
        } else if (choice < 400) {
            sample();
        } else {
            (choice < 402   ? realigned_frame
             : choice < 600 ? variable_frame
             : choice < 800 ? plain_frame
                            : twin_frame)(depth + 1);
        }
    }
}

SCENARIO(random_stacks) {
    expected = fopen("expected", "w");
    REQUIRE(expected);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal}, NULL);
    walk(0);
    fclose(expected);
}

// Prints where the plugin's function was.
SITE void plugin_use(const char *name) {
    void *plugin = dlopen(name, RTLD_NOW);
    void *(**allocate)(void) = plugin ? dlsym(plugin, "plugin_allocate") : NULL;
    REQUIRE(allocate);
    for (int count = 0; count < 100; count++) {
        kept = (*allocate)();
    }
    printf("%p\n", (void *)*allocate);
    dlclose(plugin);
}

SCENARIO(plugins) {
    for (int round = 0; round < 3; round++) {
        plugin_use("libplugin_a.so");
        plugin_use("libplugin_b.so");
    }
}

SITE void *on_small_stack(void *unused) {
    kept = malloc(1000000);
    return unused;
}

SCENARIO(small_stack) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, (size_t)PTHREAD_STACK_MIN);
    pthread_t thread;
    REQUIRE(!pthread_create(&thread, &attributes, on_small_stack, NULL));
    pthread_join(thread, NULL);
}
