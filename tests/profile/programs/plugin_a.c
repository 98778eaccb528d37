// Its twin has the same code at the same addresses, but for the size of the frame.
#include <stdlib.h>

#ifndef PLUGIN_ALLOCATE
#define PLUGIN_ALLOCATE allocate_in_a
#define FRAME_BYTES 256
#endif

static void *PLUGIN_ALLOCATE(void) {
    volatile char frame[FRAME_BYTES];
    frame[0] = 1;
    return malloc(sizeof frame * (size_t)frame[0]);
}

void *(*const plugin_allocate)(void) = PLUGIN_ALLOCATE;
