// Reads the memory report that comes with a profile. See docs/profile-formats.md.
#pragma once

#include "tools/common/grid.h"

#include <jansson.h>
#include <stdint.h>
#include <stdio.h>

#define MEMORY_FORMAT "binned-memory-report"

enum { MEMORY_VERSION = 1, MEMORY_SIZE_LIMIT = 256 << 20 }; // the map of about 150 GiB of pools

enum kind { KIND_POOL, KIND_BLOCKS, KIND_LENT, KIND_FREE, KIND_COUNT };

// Neighbouring 64 KiB units that are alike.
struct run {
    uint64_t first, end; // units, counted from address 0
    enum kind kind;
    double block_size;     // of a pool
    double used, resident; // bytes of each unit
};

struct memory {
    json_t *root;     // NULL if there is no report
    struct run *runs; // in address order, without overlap
    size_t run_count;
};

// Returns NULL, or what is wrong as words that follow the file's name, for the caller to free.
char *memory_read(FILE *stream, struct memory *memory);
void memory_free(struct memory *memory);

// 0, or an empty string, if it is not there. `section` may be NULL.
double memory_number(const json_t *object, const char *section, const char *key);
const char *memory_text(const json_t *object, const char *section, const char *key);

struct grid memory_totals(const struct memory *memory);
struct grid memory_size_classes(const struct memory *memory);
