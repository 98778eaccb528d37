// A malloc that believes in 64 processors, and says at exit how many atomic operations it made on
// cache lines that threads share. The busiest such line bounds the speed of the whole process.
#include "allocator/heap.h"
#include "allocator/message.h"
#include "allocator/span_shard.h"

#include <stdlib.h>

enum { PROCESSORS = 64, LINES = 1 << 14 };

static struct line {
    _Atomic uintptr_t address;
    _Atomic size_t operations;
    const void *_Atomic first_thread;
    _Atomic bool is_shared;
} lines[LINES];

static struct { _Alignas(CACHE_LINE) _Atomic size_t count; } calls[PROCESSORS];

const bool owner_is_shim = true;

void *tally_add(const volatile void *object);
void *tally_add(const volatile void *object) {
    uintptr_t address = align_down((uintptr_t)object, CACHE_LINE);
    struct line *line = NULL;
    for (size_t slot = address / CACHE_LINE; !line || line->address != address; slot++) {
        line = &lines[slot % LINES];
        if (atomic_compare_exchange_strong(&line->address, &(uintptr_t){0}, address)) {
            line->first_thread = &thread_cache;
        }
    }
    line->operations++;
    line->is_shared |= line->first_thread != &thread_cache;
    return (void *)object;
}

size_t __wrap_os_survey(void);
size_t __wrap_os_survey(void) {
    // As contention would, if that many threads could run at once here.
    for (size_t shard = 0; shard < SHARD_LIMIT; shard++) {
        span_shard_open(shard);
    }
    return PROCESSORS;
}

static void call_count(void) {
    relaxed_add(&calls[(uintptr_t)&thread_cache / (4 * KIB) % PROCESSORS].count, 1);
}

void *malloc(size_t size) {
    call_count();
    return heap_malloc_inline(size);
}

void *calloc(size_t count, size_t size) {
    call_count();
    return heap_calloc(count, size);
}

void *realloc(void *block, size_t size) {
    call_count();
    return heap_realloc(block, size);
}

void free(void *block) {
    call_count();
    heap_free_inline(block);
}

__attribute__((destructor)) static void tally_print(void) {
    size_t call_total = 0, all = 0, busiest = 0;
    for (size_t index = 0; index < PROCESSORS; index++) {
        call_total += calls[index].count;
    }
    for (const struct line *line = lines; line < lines + LINES; line++) {
        size_t operations = line->is_shared ? line->operations : 0;
        all += operations;
        busiest = max_size(busiest, operations);
    }
    message_print(1, "%zu | %zu |", all * 1000000 / call_total, busiest * 1000000 / call_total);
}
