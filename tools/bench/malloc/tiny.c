// The program whose starts are timed. It allocates a little, as nearly every program does, so that
// an allocator cannot look quick by putting off its set-up.
#include <stdlib.h>
#include <string.h>

int main(void) {
    static const size_t sizes[] = {24, 120, 1024, 4096};
    void *blocks[sizeof sizes / sizeof *sizes];
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        blocks[i] = malloc(sizes[i]);
        if (!blocks[i]) {
            abort();
        }
        memset(blocks[i], 1, sizes[i]);
    }
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        free(blocks[i]);
    }
    return EXIT_SUCCESS;
}
