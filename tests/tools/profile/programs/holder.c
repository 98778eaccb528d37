// Holds memory in the way that its first argument names. Tests find lines by their comments.
#include <dlfcn.h>
#include <locale.h>
#include <pthread.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { BLOCK_SIZE = 1000, BATCH = 10000, PLUGIN_SIZE = 777 };

void *volatile kept;

static inline __attribute__((always_inline)) void *xmalloc(size_t size) {
    return malloc(size); // in the wrapper
}

static void batch_hold(int count) {
    for (int i = 0; i < count; i++) {
        kept = xmalloc(BLOCK_SIZE); // the batch
    }
}

static void *thread_hold(void *unused) {
    kept = strdup("thread"); // in the thread
    return unused;
}

// Each of these makes the C library keep blocks of its own.
static void *runtime_use(void *unused) {
    setlocale(LC_ALL, "C.UTF-8");
    printf("%d %s\n", localtime(&(time_t){0})->tm_year > 0, getpwuid(0) ? "user" : "");
    dlclose(dlopen("libm.so.6", RTLD_NOW));
    return unused;
}

static void thread_run(void *(*work)(void *)) {
    pthread_t thread;
    pthread_create(&thread, NULL, work, NULL);
    pthread_join(thread, NULL);
}

static void plugin_use(const char *path) {
    void *plugin = dlopen(path, RTLD_NOW);
    void (*hold)(size_t) = (void (*)(size_t))dlsym(plugin, "plugin_hold");
    hold(PLUGIN_SIZE);
    dlclose(plugin);
}

// Holds another batch for each line of input, and says so.
static void serve(void) {
    setvbuf(stdout, NULL, _IOLBF, 0);
    printf("%d\n", getpid());
    for (char line[BUFSIZ]; fgets(line, sizeof line, stdin);) {
        batch_hold(BATCH);
        puts("held");
    }
}

int main(int count, char **words) {
    const char *mode = count > 1 ? words[1] : "";
    if (strcmp(mode, "clean") == 0) {
        thread_run(runtime_use);
    } else if (strcmp(mode, "hold") == 0) {
        batch_hold(atoi(words[2])); // from main
        thread_run(thread_hold);
    } else if (strcmp(mode, "fork") == 0) {
        if (fork() == 0) {
            batch_hold(1);
        }
        wait(NULL);
    } else if (strcmp(mode, "plugin") == 0) {
        plugin_use(words[2]);
    } else if (strcmp(mode, "serve") == 0) {
        serve();
    } else if (strcmp(mode, "fail") == 0) {
        batch_hold(1);
        return EXIT_FAILURE;
    } else {
        _exit(EXIT_SUCCESS);
    }
    return EXIT_SUCCESS;
}
