// Allocates in an ifunc resolver: the loader is still relocating, and has not filled in TLS.
#include "tests/shim/check.h"

#include <stdlib.h>

static void *early_block;

static void free_early_block(void) {
    CHECK(early_block);
    free(early_block);
}

__attribute__((used)) static void (*resolve(void))(void) {
    free(malloc(100));
    early_block = malloc(100);
    return free_early_block;
}

void resolved(void) __attribute__((ifunc("resolve")));

int main(void) {
    resolved();
    free(malloc(100));
    return 0;
}
