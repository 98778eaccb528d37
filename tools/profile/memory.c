#include "memory.h"

#include "tools/common/support.h"

#include <binned/private.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static const double UNIT_LIMIT = 0x1p48; // in 64 bits of addresses

static const json_t *field_find(const json_t *object, const char *section, const char *key) {
    return json_object_get(section ? json_object_get(object, section) : object, key);
}

double memory_number(const json_t *object, const char *section, const char *key) {
    return fmin(fmax(json_number_value(field_find(object, section, key)), 0), 0x1p63);
}

const char *memory_text(const json_t *object, const char *section, const char *key) {
    const char *text = json_string_value(field_find(object, section, key));
    return text ? text : "";
}

static bool run_parse(const json_t *entry, uint64_t floor, struct run *run) {
    static const char *const kinds[KIND_COUNT] = {"pool", "blocks", "lent", "free"};
    const char *address = memory_text(entry, NULL, "address");
    char *end = NULL;
    run->first = strtoull(address, &end, 0) >> BND_PRIVATE_UNIT_SHIFT;
    double units = memory_number(entry, NULL, "units");
    run->end = run->first + (uint64_t)units;
    run->kind = KIND_BLOCKS; // also for a kind that a later version adds
    for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
        run->kind = strcmp(kinds[kind], memory_text(entry, NULL, "kind")) == 0 ? kind : run->kind;
    }
    run->block_size = memory_number(entry, NULL, "block_size");
    run->used = fmin(memory_number(entry, NULL, "used"), BND_PRIVATE_UNIT_SIZE);
    run->resident = fmin(memory_number(entry, NULL, "resident"), BND_PRIVATE_UNIT_SIZE);
    return *address && !*end && units >= 1 && (double)run->end <= UNIT_LIMIT && run->first >= floor;
}

// The numbers that this command reads. A later writer may add fields of any type.
static const struct section {
    const char *name;
    bool is_list;
    const char *const *numbers;
} SECTIONS[] = {
    {"snapshot", false, (const char *const[]){"time", "pid", NULL}},
    {"process", false,
     (const char *const[]){"resident", "peak_resident", "swapped", "address_space", NULL}},
    {"system", false, (const char *const[]){"total", "available", NULL}},
    {"totals", false,
     (const char *const[]){"in_use", "cached", "free_resident", "released", "metadata", "resident",
                           "peak", "pinned", "profiler", NULL}},
    {"classes", true,
     (const char *const[]){"block_size", "pools", "in_use", "cached", "free_resident", "released",
                           "pinned", "cache_misses", "lock_waits", NULL}},
    {"arenas", false, (const char *const[]){"bytes", NULL}},
    {"objects", true, (const char *const[]){"count", "bytes", NULL}},
    {"map", true, (const char *const[]){"units", "block_size", "used", "resident", NULL}},
};

// NULL if nothing is wrong with it.
static char *record_fault(const json_t *record, const char *const *numbers) {
    if (!json_is_object(record)) {
        return text_format(" is not an object");
    }
    for (; *numbers; numbers++) {
        const json_t *value = json_object_get(record, *numbers);
        if (value && (!json_is_number(value) || json_number_value(value) < 0)) {
            return text_format(".%s is %s", *numbers,
                               json_is_number(value) ? "negative" : "not a number");
        }
    }
    return NULL;
}

static char *section_check(const json_t *found, const struct section *section) {
    if (section->is_list && !json_is_array(found)) {
        return text_format("is damaged: %s is not a list", section->name);
    }
    for (size_t i = 0; i < (section->is_list ? json_array_size(found) : 1); i++) {
        char *fault =
            record_fault(section->is_list ? json_array_get(found, i) : found, section->numbers);
        if (fault) {
            char *problem = section->is_list
                                ? text_format("is damaged: %s[%zu]%s", section->name, i, fault)
                                : text_format("is damaged: %s%s", section->name, fault);
            free(fault);
            return problem;
        }
    }
    return NULL;
}

static char *root_parse(struct memory *memory) {
    if (strcmp(memory_text(memory->root, NULL, "format"), MEMORY_FORMAT) != 0) {
        return text_format("is JSON, but not a memory report");
    }
    if (!json_is_number(json_object_get(memory->root, "version"))) {
        return text_format("is damaged: version is not a number");
    }
    double version = memory_number(memory->root, NULL, "version");
    if (version != MEMORY_VERSION) {
        return text_format("has format version %g, and this command reads up to %d", version,
                           MEMORY_VERSION);
    }
    for (size_t i = 0; i < COUNT_OF(SECTIONS); i++) {
        const json_t *found = json_object_get(memory->root, SECTIONS[i].name);
        char *problem = found ? section_check(found, &SECTIONS[i]) : NULL;
        if (problem) {
            return problem;
        }
    }
    const json_t *map = json_object_get(memory->root, "map");
    memory->runs = array_new(json_array_size(map), sizeof *memory->runs);
    for (size_t i = 0; i < json_array_size(map); i++) {
        if (!run_parse(json_array_get(map, i), i ? memory->runs[i - 1].end : 0, &memory->runs[i])) {
            return text_format("is damaged: entry %zu of its map has a bad address or size", i + 1);
        }
        memory->run_count++;
    }
    return NULL;
}

struct feed {
    FILE *stream;
    size_t size; // read so far
};

static size_t feed_read(void *buffer, size_t size, void *context) {
    struct feed *feed = context;
    size_t length = feed->size > MEMORY_SIZE_LIMIT ? 0 : fread(buffer, 1, size, feed->stream);
    feed->size += length;
    return length;
}

char *memory_read(FILE *stream, struct memory *memory) {
    struct stat status;
    struct feed feed = {.stream = stream};
    if (fstat(fileno(stream), &status) == 0 && status.st_size > MEMORY_SIZE_LIMIT) {
        feed.size = (size_t)status.st_size;
    }
    json_error_t error;
    *memory = (struct memory){.root = json_load_callback(feed_read, &feed, 0, &error)};
    char *problem = NULL;
    if (feed.size > MEMORY_SIZE_LIMIT) {
        problem =
            text_format("is over the limit of %d MiB for a memory report", MEMORY_SIZE_LIMIT >> 20);
    } else if (ferror(stream)) {
        problem = text_format("cannot be read: %s", strerror(errno));
    } else if (memory->root) {
        problem = root_parse(memory);
    } else if (json_error_code(&error) == json_error_premature_end_of_input) {
        problem = text_format("is truncated: it stops at line %d", error.line);
    } else {
        problem = text_format("is damaged: at line %d, %s", error.line, error.text);
    }
    if (problem) {
        memory_free(memory);
    }
    return problem;
}

void memory_free(struct memory *memory) {
    json_decref(memory->root);
    free(memory->runs);
    *memory = (struct memory){0};
}

struct grid memory_totals(const struct memory *memory) {
    static const struct {
        const char *section, *key, *label;
    } rows[] = {
        {"totals", "in_use", "Heap: in use"},
        {"arenas", "bytes", "Heap: in use by arenas"},
        {"totals", "cached", "Heap: free, in thread caches"},
        {"totals", "free_resident", "Heap: free and resident"},
        {"totals", "metadata", "Heap: metadata"},
        {"totals", "resident", "Heap: resident"},
        {"totals", "peak", "Heap: peak resident"},
        {"totals", "released", "Heap: released to the OS"},
        {"totals", "profiler", "The profiler's own tables"},
        {"process", "resident", "Process: resident"},
        {"process", "peak_resident", "Process: peak resident"},
        {"process", "swapped", "Process: swapped out"},
        {"process", "address_space", "Process: address space"},
        {"system", "available", "System: available"},
        {"system", "total", "System: total"},
    };
    struct grid grid = grid_new("Memory", "Size|Kind", true);
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        grid_add_quantity(&grid, memory_number(memory->root, rows[i].section, rows[i].key),
                          UNIT_BYTES);
        grid_add(&grid, text_format("%s", rows[i].label));
    }
    return grid;
}

struct grid memory_size_classes(const struct memory *memory) {
    static const struct {
        const char *key;
        enum unit unit;
    } columns[] = {
        {"block_size", UNIT_COUNT}, {"pools", UNIT_COUNT},         {"in_use", UNIT_BYTES},
        {"cached", UNIT_BYTES},     {"free_resident", UNIT_BYTES}, {"pinned", UNIT_BYTES},
        {"released", UNIT_BYTES},   {"cache_misses", UNIT_COUNT},  {"lock_waits", UNIT_COUNT}};
    struct grid grid = grid_new(
        "Size classes", "Size|Pools|In use|Cached|Free|Pinned|Released|Misses|Waits", false);
    const json_t *classes = json_object_get(memory->root, "classes");
    for (size_t i = 0; i < json_array_size(classes); i++) {
        for (size_t k = 0; k < COUNT_OF(columns); k++) {
            grid_add_quantity(&grid,
                              memory_number(json_array_get(classes, i), NULL, columns[k].key),
                              columns[k].unit);
        }
    }
    return grid;
}
