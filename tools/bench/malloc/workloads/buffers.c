// Speed: several buffers grow by realloc in random turns, and are filled as they grow.
#include "speed.h"
#include "worker.h"

#include <string.h>

struct buffer {
    unsigned char *bytes; // NULL while it is empty
    size_t size;
    size_t goal; // the size at which it is dropped and starts again
};

// Returns whether the old contents came along.
static bool buffer_grow(struct buffer *buffer, size_t extra, unsigned char filling) {
    size_t old = buffer->size;
    size_t size = old + extra < buffer->goal ? old + extra : buffer->goal;
    unsigned char *bytes = allocation_check(realloc(buffer->bytes, size));
    memset(bytes + old, filling, size - old);
    buffer->bytes = bytes;
    buffer->size = size;
    return old == 0 || (bytes[0] == filling && bytes[old - 1] == filling);
}

static uint64_t buffers_work(struct worker worker) {
    size_t count = worker.params->blocks;
    double growth = (double)worker.params->growth / 100;
    struct buffer *buffers = scratch_map(count, sizeof *buffers);
    for (size_t done = 0; done < worker.ops; done++) {
        uint64_t bits = random_next(&worker.random);
        size_t index = random_scale(bits, count);
        struct buffer *buffer = &buffers[index];
        if (buffer->size == buffer->goal) {
            free(buffer->bytes);
            *buffer = (struct buffer){.goal = sizes_pick(worker.sizes, bits)};
        }
        size_t extra = (size_t)((double)buffer->size * growth) + worker.params->step;
        worker.balance += !buffer_grow(buffer, extra, (unsigned char)(index + 1));
    }
    for (size_t i = 0; i < count; i++) {
        free(buffers[i].bytes);
    }
    return worker.balance;
}

void buffers_run(const struct params *params) {
    workers_run(params, buffers_work, NULL);
}
