// Arenas arranged for common lifetimes: a call, a few frames, and the two ends of one budget.
// Include <binned/arena.h> instead.
#ifndef BND_ARENA_LIFETIMES_H
#define BND_ARENA_LIFETIMES_H

#include <binned/arena/linear.h>

#ifdef __cplusplus
extern "C" {
#endif

// BND_SCRATCH(name) declares `bnd_arena *name`, the thread's scratch stack, and frees at the end of
// the block what was allocated there. A function that puts its result in an arena that it was given
// writes BND_SCRATCH(name, result), since that arena may be its caller's scratch.
#define BND_SCRATCH(...) BND_PRIVATE_SCRATCH(__VA_ARGS__, NULL, )

// One of the thread's two scratch stacks, and never `other_than`, which may be NULL. They are freed
// when the thread ends.
BND_PRIVATE_INLINE bnd_arena *bnd_scratch(const bnd_arena *other_than);

// Two arenas that grow towards each other in one block. Each has its own marks and resets.
typedef struct bnd_stack {
    bnd_arena low;
    bnd_arena high;
} bnd_stack;

// The capacity is rounded up to a multiple of 8. Returns NULL with ENOMEM.
BND_API bnd_stack *bnd_stack_create(size_t capacity);
// The bytes between the two ends.
BND_API size_t bnd_stack_room(const bnd_stack *stack);
// Ignores NULL.
BND_API void bnd_stack_destroy(bnd_stack *stack);

// A ring of arenas, one for each frame whose memory is still valid.
typedef struct bnd_frames bnd_frames;

// Memory lasts until bnd_frames_next has been called `lifetime` times. Returns NULL with ENOMEM,
// or with EINVAL for a lifetime of 0.
BND_API bnd_frames *bnd_frames_create(size_t lifetime);
// Starts a frame: frees the oldest one's memory, and returns the new one's arena.
BND_API bnd_arena *bnd_frames_next(bnd_frames *frames);
BND_PRIVATE_INLINE bnd_arena *bnd_frames_current(const bnd_frames *frames);
// Ignores NULL.
BND_API void bnd_frames_destroy(bnd_frames *frames);

// The rest is private.

#define BND_PRIVATE_SCRATCH(name, other_than, ...)                                     \
    bnd_arena *const name = bnd_scratch(other_than); /* NOLINT(*-macro-parentheses) */ \
    BND_ARENA_SCOPE(name)

// The thread's two stacks, or NULL before their first use.
BND_API extern __thread bnd_arena *bnd_private_scratch __attribute__((tls_model("initial-exec")));
BND_API __attribute__((returns_nonnull)) bnd_arena *bnd_private_scratch_enrol(void);

BND_PRIVATE_INLINE bnd_arena *bnd_scratch(const bnd_arena *other_than) {
    bnd_arena *pair = bnd_private_scratch;
    if (BND_PRIVATE_UNLIKELY(!pair)) {
        pair = bnd_private_scratch_enrol();
    }
    return &pair[other_than == pair];
}

struct bnd_frames {
    bnd_arena *bnd_current; // in the ring, which follows this struct
    size_t bnd_lifetime;    // the ring's length
};

BND_PRIVATE_INLINE bnd_arena *bnd_frames_current(const bnd_frames *frames) {
    return frames->bnd_current;
}

#ifdef __cplusplus
}
#endif

#endif
