#include <stdlib.h>

void *volatile plugin_kept;

void plugin_hold(size_t size);
void plugin_hold(size_t size) {
    plugin_kept = malloc(size); // in the plugin
}

static void handler_run(void) {
}

// As a C++ library with many static objects does, this outgrows glibc's first table of handlers.
__attribute__((constructor)) static void handlers_register(void) {
    for (int i = 0; i < 100; i++) {
        atexit(handler_run);
    }
}
