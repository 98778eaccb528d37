// Links libbinned.a, so the allocator's code is part of the program.
#include <binned/malloc.h>

int main(void) {
    return !bnd_malloc(100) || !bnd_calloc(1, 100000);
}
