// A rollback that passes over a mark is a cut. A mark is stale if a cut made after it went below
// it. A cut hides the earlier ones at or above its own level, so those that matter form a stack.
#include "marks.h"

struct cut {
    size_t used;    // what the arena was rolled back to
    uint64_t epoch; // the arena's, just after
};

struct bnd_private_cuts {
    size_t count;
    size_t capacity;
    struct cut stack[];
};

// How many of the cuts went below `used`.
static size_t cuts_below(const struct bnd_private_cuts *cuts, size_t used) {
    size_t count = cuts ? cuts->count : 0;
    while (count && cuts->stack[count - 1].used >= used) {
        count--;
    }
    return count;
}

// A rollback cannot fail. Without memory for the record, a stale mark may go unnoticed.
static void cuts_put(bnd_arena *arena, size_t index, struct cut cut) {
    struct bnd_private_cuts *cuts = arena->bnd_cuts;
    if (!cuts || index == cuts->capacity) {
        size_t capacity = 2 * index + 1;
        int saved_errno = errno;
        cuts = bnd_realloc(cuts, sizeof *cuts + capacity * sizeof cut);
        errno = saved_errno;
        if (!cuts) {
            return;
        }
        cuts->capacity = capacity;
        arena->bnd_cuts = cuts;
    }
    cuts->stack[index] = cut;
    cuts->count = index + 1;
}

void marks_roll_back(bnd_arena *arena, size_t used, uint64_t epoch) {
    if (epoch < arena->bnd_reset_epoch) {
        bnd_private_fail("rollback to a stale mark: arena %p was reset since", (void *)arena);
    }
    const struct bnd_private_cuts *cuts = arena->bnd_cuts;
    size_t below = cuts_below(cuts, used);
    if (used > bnd_arena_used(arena) || (below && cuts->stack[below - 1].epoch > epoch)) {
        bnd_private_fail("rollback to a stale mark: arena %p was rolled back past it",
                         (void *)arena);
    }
    if (arena->bnd_last_mark > used) {
        cuts_put(arena, below, (struct cut){used, ++arena->bnd_epoch});
        arena->bnd_last_mark = used;
    }
}

void marks_forget(bnd_arena *arena) {
    if (arena->bnd_cuts) {
        bnd_free(arena->bnd_cuts);
        arena->bnd_cuts = NULL;
    }
    arena->bnd_reset_epoch = ++arena->bnd_epoch;
    arena->bnd_last_mark = 0;
}
