// Uses much of both runtimes, and leaks only if it is given an argument.
#include <clocale>
#include <cstdio>
#include <ctime>
#include <dlfcn.h>
#include <pthread.h>
#include <pwd.h>
#include <stdexcept>
#include <unistd.h>

static int *volatile leaked;

static void *sleep_for_good(void *) {
    for (;;) {
        pause();
    }
}

static void leak_array() {
    leaked = new int[25];
}

int main(int count, char **) {
    std::setlocale(LC_ALL, "C.UTF-8");
    std::time_t now = std::time(nullptr);
    std::localtime(&now);
    getpwuid(0);
    dlopen("libm.so.6", RTLD_NOW);
    pthread_t thread;
    pthread_create(&thread, nullptr, sleep_for_good, nullptr);
    try {
        throw std::runtime_error("thrown and caught");
    } catch (const std::exception &error) {
        std::puts(error.what());
    }
    if (count > 1) {
        leak_array();
    }
}
