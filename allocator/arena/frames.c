#include "request.h"

static bnd_arena *ring_of(bnd_frames *frames) {
    return (bnd_arena *)(frames + 1);
}

bnd_frames *bnd_frames_create(size_t lifetime) {
    if (!lifetime) {
        return request_refuse(EINVAL);
    }
    if (lifetime > PTRDIFF_MAX / sizeof(bnd_arena)) {
        return request_refuse(ENOMEM);
    }
    bnd_frames *frames = bnd_calloc(1, sizeof *frames + lifetime * sizeof(bnd_arena));
    if (frames) {
        *frames = (bnd_frames){.bnd_current = ring_of(frames), .bnd_lifetime = lifetime};
    }
    return frames;
}

bnd_arena *bnd_frames_next(bnd_frames *frames) {
    if (++frames->bnd_current == ring_of(frames) + frames->bnd_lifetime) {
        frames->bnd_current = ring_of(frames);
    }
    bnd_arena_reset(frames->bnd_current);
    return frames->bnd_current;
}

void bnd_frames_destroy(bnd_frames *frames) {
    for (size_t index = 0; frames && index < frames->bnd_lifetime; index++) {
        bnd_arena_destroy(&ring_of(frames)[index]);
    }
    bnd_free(frames);
}
