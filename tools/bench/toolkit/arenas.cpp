// Each frame allocates blocks, writes a word to each, and frees them all at once.
#include "contest.hpp"
#include "tools/bench/random.h"

#include <binned/arena.h>
#include <cstdlib>
#include <memory_resource>
#include <obstack.h>

namespace {

constexpr size_t OPERATIONS = 2'000'000;
constexpr size_t SIZE_COUNT = 1024;
constexpr size_t LARGEST = 128;
constexpr size_t BIG_FRAME = 100'000;
constexpr size_t BUFFER_SIZE = BIG_FRAME * LARGEST;
constexpr size_t ALIGNMENT = 8;

struct binned {
    bnd_arena arena = {};
    void *allocate(size_t size) {
        return bnd_arena_alloc_aligned(&arena, size, ALIGNMENT);
    }
    void reset() {
        bnd_arena_reset(&arena);
    }
};

struct gnu_obstack {
    obstack stack;
    void *bottom;
    gnu_obstack() {
        obstack_specify_allocation(&stack, 0, ALIGNMENT, malloc, free);
        bottom = obstack_alloc(&stack, 0);
    }
    void *allocate(size_t size) {
        return obstack_alloc(&stack, int(size));
    }
    void reset() {
        obstack_free(&stack, bottom);
    }
};

struct monotonic {
    std::pmr::monotonic_buffer_resource resource;
    void *allocate(size_t size) {
        return resource.allocate(size, ALIGNMENT);
    }
    void reset() {
        resource.release();
    }
};

// At its best: it starts with all the memory that a frame will need.
struct monotonic_with_buffer : monotonic {
    monotonic_with_buffer() : monotonic{{malloc(BUFFER_SIZE), BUFFER_SIZE}} {
    }
};

// The floor: one buffer that is big enough, and no test for its end.
struct bare_bump {
    char *start = static_cast<char *>(malloc(BUFFER_SIZE));
    char *next = start;
    void *allocate(size_t size) {
        char *block = next;
        next += (size + ALIGNMENT - 1) & -ALIGNMENT;
        return block;
    }
    void reset() {
        next = start;
    }
};

uint8_t sizes[SIZE_COUNT];

// A `fixed_size` of 0 means mixed sizes.
template <class Arena, size_t fixed_size, size_t frame_blocks> void frames() {
    static Arena arena;
    use(&arena);
    for (size_t frame = 0; frame < OPERATIONS / frame_blocks; frame++) {
        for (size_t index = 0; index < frame_blocks; index++) {
            void *block = arena.allocate(fixed_size ? fixed_size : sizes[index % SIZE_COUNT]);
            *static_cast<size_t *>(block) = index;
            use(block);
        }
        arena.reset();
    }
}

template <size_t fixed_size, size_t frame_blocks> void contest_frames(const char *title) {
    contest(title, OPERATIONS,
            {{"bnd_arena", frames<binned, fixed_size, frame_blocks>, 0},
             {"obstack", frames<gnu_obstack, fixed_size, frame_blocks>, 2},
             {"pmr::monotonic_buffer_resource", frames<monotonic, fixed_size, frame_blocks>, 2},
             {"the same, given a big buffer",
              frames<monotonic_with_buffer, fixed_size, frame_blocks>, 0},
             {"a bare pointer bump", frames<bare_bump, fixed_size, frame_blocks>, 0}});
}

} // namespace

void contest_arenas() {
    uint64_t random = 1;
    for (uint8_t &size : sizes) {
        size = uint8_t(sizeof(size_t) + random_below(&random, LARGEST - sizeof(size_t) + 1));
    }
    contest_frames<32, 500>("Arena: frames of 500 blocks of 32 bytes");
    contest_frames<0, 500>("Arena: frames of 500 blocks of 8 to 128 bytes");
    contest_frames<32, BIG_FRAME>("Arena: frames of 100,000 blocks of 32 bytes");
    contest_frames<0, BIG_FRAME>("Arena: frames of 100,000 blocks of 8 to 128 bytes");
}
