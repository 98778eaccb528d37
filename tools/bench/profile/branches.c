// Leaves a block at each of 2^N different stacks, for a profile of that size.
#include <stdlib.h>

static void *volatile kept;

__attribute__((noinline)) static void branch(long depth) {
    if (depth <= 0) {
        kept = malloc(64);
        return;
    }
    branch(depth - 1);
    branch(depth - 1);
    kept = NULL; // or the second call would be a jump
}

int main(int argc, char **argv) {
    branch(argc > 1 ? strtol(argv[1], NULL, 10) : 0);
    return EXIT_SUCCESS;
}
