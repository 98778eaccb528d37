// A library whose constructor runs before a preloaded one's, and whose destructor runs after.
#include <stdlib.h>

static void *freed_late;
static void *volatile kept;

__attribute__((constructor)) static void early_start(void) {
    freed_late = malloc(77);
    kept = getenv("LEAK_EARLY") ? malloc(55) : NULL;
}

__attribute__((destructor)) static void early_end(void) {
    free(freed_late);
}
