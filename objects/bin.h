// Taking slots. A bin is the chunks of one slot size; each thread has a cursor into each bin.
// Classes share bins until one makes many instances, which then gets a bin of its own.
#pragma once

#include "objects/chunk.h"
#include "objects/mutator.h"

struct bin {
    size_t slot_size;
    bool traced;             // false for classes without references, which the marker never reads
    uint8_t duties;          // of every object in it
    bool fenced;             // each slot is a page that verify mode can protect
    struct type *owner;      // the only class in it, or NULL
    struct chunk *with_room; // a list of the chunks that no cursor is in
};

// The class's shared bin for a size, or 0 if the size needs a chunk to itself.
uint32_t bin_shared(const struct type *type, size_t size);
size_t slot_size_for(size_t size);
// Has the class's new instances take slots of this size. Other threads must not be creating any.
void bin_choose(struct type *type, size_t slot_size);
// Frees the class's own bins for other classes.
void bin_disown(const struct type *type);
// Lets cursors use the chunk if enough of it is free.
void bin_offer(struct chunk *chunk, size_t free_count);
void bin_withdraw(struct chunk *chunk);

// A bin's cursor has set BITMAP_FINISH for all its slots, if the bin has duties.
// Returns a cursor with a free slot of at least `size` bytes, or NULL with ENOMEM. It may be
// `spare`.
bnd_private_cursor *cursor_refill(struct type *type, uint32_t bin, size_t size,
                                  bnd_private_cursor *spare);
// A shortcut for a class with a bin of its own: moves a cursor on to the very next word, if that
// has a free slot.
bool cursor_step(bnd_private_cursor *cursor);
// Takes the thread's cursors out of their chunks, whose slots can then be freed.
void cursors_release(struct mutator *thread);
// Frees this thread's cursors, which must be released.
void cursors_free(void);
