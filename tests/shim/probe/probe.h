// `probe NAME [ARGUMENT...]` sets up one situation and checks what malloc does in it.
// It is linked to no allocator, so it runs on whichever one is preloaded.
#pragma once

#include "tests/shim/check.h"

#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

struct probe {
    const char *name;
    void (*run)(char **arguments);
    bool early; // runs before every constructor, libc's too, and before any allocation
};

#define PROBE_DEFINE(name, early)                                                             \
    static void probe_##name(char **arguments);                                               \
    static const struct probe entry_##name = {#name, probe_##name, early};                    \
    __attribute__((used, section("probes"))) static const struct probe *const listed_##name = \
        &entry_##name;                                                                        \
    static void probe_##name(__attribute__((unused)) char **arguments)

// One name may have both parts.
#define PROBE(name) PROBE_DEFINE(name, false)
#define EARLY_PROBE(name) PROBE_DEFINE(name##_early, true)

#define EACH(item, array) \
    for (__typeof__(&(array)[0]) item = (array); item < (array) + COUNT(array); item++)

// Sizes on both sides of each border between the allocator's kinds of block.
enum { SIZE_COUNT = 14 };
extern const size_t sizes[SIZE_COUNT];

size_t number(const char *text);
bool equal(const char *text, const char *other);
// Hides a value from the compiler, which would refuse an absurd size or a misused pointer.
size_t opaque(size_t value);
void *opaque_pointer(void *pointer);
bool is_aligned(const void *block, size_t alignment);

void *block_filled(size_t size, int byte);
bool block_holds(const void *block, size_t size, int byte);

// Blocks that are linked through their first word. Stops early when malloc fails.
struct chain {
    void *first;
    size_t bytes; // the sum of the sizes
};
struct chain chain_allocate(size_t size, size_t bytes);
void chain_free(struct chain chain);

// Allocates, checks and frees enough, of every kind of block, to need each of an allocator's locks.
void heap_exercise(void);

pthread_t thread_start(void *(*run)(void *), void *argument);
void *thread_join(pthread_t thread);
// Forks, runs `in_child` there and waits for it to succeed.
void child_run(void (*in_child)(void));

// The number after `label` in a file of /proc.
size_t proc_number(const char *path, const char *label);
size_t resident_bytes(void);
// What mallinfo2 says that the program holds.
size_t bytes_in_use(void);
