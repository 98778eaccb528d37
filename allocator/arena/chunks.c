#include "chunks.h"

#include "checker.h"

// Between these sizes, each new chunk doubles the arena.
#define CHUNK_MIN (4 * KIB)
#define CHUNK_MAX (256 * KIB)
// Up to this size, an arena that is filled again and again comes to have a single chunk.
#define MERGED_MAX (64 * KIB)
// A spare that this many rollbacks and resets have not needed goes back to the heap.
#define IDLE_ROLLBACKS 16

typedef struct bnd_private_chunk {
    struct bnd_private_chunk *below; // the chunk filled before it, or the next spare
    size_t size;                     // with this header
    size_t used_below;               // what the arena had in use when it came to this chunk
    uint32_t spared_at;              // the arena's count of rollbacks when it was last emptied
} chunk;

_Static_assert(sizeof(chunk) % MIN_ALIGNMENT == 0, "space is as aligned as its chunk");

static struct range chunk_space(const chunk *self) {
    return (struct range){(uintptr_t)(self + 1), (uintptr_t)self + self->size};
}

// An empty chunk stays current, to save the next allocation a refill, unless it is outsize.
static size_t chunk_floor(const chunk *self) {
    return self->used_below + (self->size > CHUNK_MAX);
}

static void chunks_free(chunk **list) {
    while (*list) {
        chunk *first = *list;
        *list = first->below;
        bnd_private_count_arena_chunk(-(ptrdiff_t)first->size);
        checker_free(first, first->size);
    }
}

void chunks_free_spares(bnd_arena *arena) {
    chunks_free(&arena->bnd_spares);
}

// The list runs from the last emptied to the first, so the idle ones are its tail.
static void spares_age(bnd_arena *arena) {
    if (arena->bnd_spares && ++arena->bnd_rollbacks % IDLE_ROLLBACKS == 0) {
        chunk **link = &arena->bnd_spares;
        while (*link && arena->bnd_rollbacks - (*link)->spared_at <= IDLE_ROLLBACKS) {
            link = &(*link)->below;
        }
        chunks_free(link);
    }
}

// Looks at the first few only, or many big requests would each search a long list of small chunks.
static chunk *spares_take(bnd_arena *arena, size_t least, size_t most) {
    const int tries = 32;
    chunk **link = &arena->bnd_spares;
    for (int tried = 0; *link && tried < tries; tried++, link = &(*link)->below) {
        chunk *spare = *link;
        if (spare->size >= least && spare->size <= most) {
            *link = spare->below;
            return spare;
        }
    }
    return NULL;
}

static chunk *chunk_create(size_t size) {
    chunk *self = bnd_malloc(size);
    if (self) {
        self->size = size;
        bnd_private_count_arena_chunk((ptrdiff_t)size);
        checker_forbid(chunk_space(self));
    }
    return self;
}

// More requests of the same size should fill a chunk with nothing left over. A request too big for
// that leaves a little room, so that small ones between such do not each open a chunk.
static size_t chunk_size_for(const bnd_arena *arena, size_t bytes) {
    size_t space = clamp_size(align_down(bnd_arena_used(arena), CHUNK_MIN), CHUNK_MIN, CHUNK_MAX) -
                   sizeof(chunk);
    return sizeof(chunk) + (bytes <= space ? space - space % bytes : bytes + CHUNK_MIN);
}

static chunk *chunk_obtain(bnd_arena *arena, size_t bytes) {
    size_t ample = max_size(bytes, arena->bnd_merged_size);
    arena->bnd_merged_size = 0;
    // A far bigger spare would look busy for ever, and never be given back.
    chunk *found = spares_take(arena, sizeof(chunk) + ample, max_size(2 * ample, CHUNK_MAX));
    found = found ? found : chunk_create(chunk_size_for(arena, ample));
    if (!found) {
        chunks_free_spares(arena);
        found = chunk_create(sizeof(chunk) + bytes);
    }
    return found;
}

static void chunk_retire(bnd_arena *arena) {
    chunk *top = arena->bnd_chunk;
    checker_forbid(chunk_space(top));
    arena->bnd_chunk = top->below;
    top->below = arena->bnd_spares;
    top->spared_at = arena->bnd_rollbacks;
    arena->bnd_spares = top;
}

static void cursor_place(bnd_arena *arena, size_t used) {
    const chunk *top = arena->bnd_chunk;
    arena->bnd_origin = top ? chunk_space(top).start - top->used_below : 0;
    arena->bnd_next = arena->bnd_origin + used;
}

static bool chunks_grow(bnd_arena *arena, size_t bytes) {
    size_t used = bnd_arena_used(arena);
    chunk *fresh = chunk_obtain(arena, bytes);
    if (!fresh) {
        return false;
    }
    if (arena->bnd_chunk && arena->bnd_chunk->used_below == used) {
        chunk_retire(arena);
    }
    fresh->below = arena->bnd_chunk;
    fresh->used_below = used;
    arena->bnd_chunk = fresh;
    cursor_place(arena, used);
    return true;
}

uintptr_t chunks_take(bnd_arena *arena, size_t size, size_t alignment) {
    bnd_private_extent block = bnd_private_bump(arena->bnd_next, size, alignment);
    if (!arena->bnd_chunk || block.stop > chunks_end(arena)) {
        size_t padding = sub_or_zero(alignment, MIN_ALIGNMENT);
        if (!chunks_grow(arena, align_up(max_size(size, 1) + padding, BND_PRIVATE_GRAIN))) {
            return 0;
        }
        block = bnd_private_bump(arena->bnd_next, size, alignment);
    }
    arena->bnd_next = block.stop;
    return block.start;
}

void chunks_rewind(bnd_arena *arena, size_t used) {
    uintptr_t dirty_end = arena->bnd_next;
    bool merges =
        !used && arena->bnd_chunk && arena->bnd_chunk->below && bnd_arena_used(arena) <= MERGED_MAX;
    if (merges) {
        arena->bnd_merged_size = (uint32_t)bnd_arena_used(arena);
    }
    while (arena->bnd_chunk && (merges || chunk_floor(arena->bnd_chunk) > used)) {
        chunk_retire(arena);
        dirty_end = chunks_end(arena);
    }
    cursor_place(arena, used);
    checker_forbid((struct range){arena->bnd_next, dirty_end});
    spares_age(arena);
}

uintptr_t chunks_end(const bnd_arena *arena) {
    return arena->bnd_chunk ? chunk_space(arena->bnd_chunk).end : 0;
}

size_t chunks_floor(const bnd_arena *arena) {
    if (arena->bnd_spares) {
        return SIZE_MAX; // every rollback ages them
    }
    return arena->bnd_chunk ? chunk_floor(arena->bnd_chunk) : 0;
}

void chunks_free_all(bnd_arena *arena) {
    chunks_free(&arena->bnd_chunk);
    arena->bnd_merged_size = 0;
    chunks_free_spares(arena);
    cursor_place(arena, 0);
}

static size_t chunks_size(const chunk *list) {
    size_t size = 0;
    for (; list; list = list->below) {
        size += list->size;
    }
    return size;
}

size_t bnd_arena_held(const bnd_arena *arena) {
    return chunks_size(arena->bnd_chunk) + chunks_size(arena->bnd_spares);
}
