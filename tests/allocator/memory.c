#include "memory.h"

#include "heap_check.h"

#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

bnd_stats stats_now(void) {
    bnd_stats stats;
    bnd_stats_get(&stats);
    return stats;
}

static size_t figure_in(const char *path, const char *label) {
    char text[4096] = "";
    FILE *file = fopen(path, "r");
    REQUIRE(file && fread(text, 1, sizeof text - 1, file) > 0);
    fclose(file);
    const char *line = strstr(text, label);
    REQUIRE(line);
    return strtoul(line + strlen(label) + 1, NULL, 10) * KIB;
}

size_t kernel_bytes(const char *label) {
    return figure_in("/proc/self/smaps_rollup", label);
}

size_t data_bytes(void) {
    return figure_in("/proc/self/status", "VmData");
}

size_t resident_bytes(const void *start, size_t size) {
    size_t page = (size_t)getpagesize();
    size_t resident = 0;
    for (uintptr_t at = (uintptr_t)start / page * page; at < (uintptr_t)start + size; at += page) {
        unsigned char state = 0;
        resident += mincore((void *)at, 1, &state) == 0 && state & 1 ? page : 0;
    }
    return resident;
}

size_t thread_count(void) {
    struct stat tasks;
    REQUIRE(stat("/proc/self/task", &tasks) == 0);
    return tasks.st_nlink - 2;
}

void **blocks_make(size_t count, size_t size) {
    void **blocks = mmap(NULL, count * sizeof *blocks, PROT_READ | PROT_WRITE,
                         MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    REQUIRE(blocks != MAP_FAILED);
    for (size_t index = 0; index < count; index++) {
        blocks[index] = bnd_malloc(size);
        REQUIRE(blocks[index]);
        memset(blocks[index], 1, size);
    }
    return blocks;
}

void blocks_free(void **blocks, size_t count, size_t survivor_step) {
    for (size_t index = 0; index < count; index++) {
        if (!survivor_step || index % survivor_step) {
            bnd_free(blocks[index]);
        }
    }
}
