#include "profiled.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_MODULES = 64, MOST_ADDRESSES = 256 };

static struct module {
    uintptr_t bias, start, end;
    char *path;
} modules[MOST_MODULES];
static size_t module_count;

static struct {
    uintptr_t address;
    char *function;
} known[MOST_ADDRESSES];
static size_t known_count;

const char *output_of(struct shell_result result) {
    cr_assert_eq(result.status, 0, "ended with %d:\n%s%s", result.status, result.out, result.err);
    return result.out;
}

double figure(const char *file, const char *filter) {
    return strtod(run("jq -e '%s' %s", filter, file), NULL);
}

// The outermost of the functions that were inlined there. Only the tests' own code gets a name.
static char *function_find(uintptr_t address) {
    for (const struct module *module = modules; module < modules + module_count; module++) {
        if (address >= module->start && address < module->end && strstr(module->path, PROGRAMS)) {
            return strdup(run("addr2line -Cfie %s %#lx | tail -2 | head -1 | tr -d '\\n'",
                              module->path, address - 1 - module->bias));
        }
    }
    return "";
}

static char *function_at(uintptr_t address) {
    for (size_t index = 0; index < known_count; index++) {
        if (known[index].address == address) {
            return known[index].function;
        }
    }
    cr_assert_lt(known_count, MOST_ADDRESSES);
    known[known_count].address = address;
    return known[known_count++].function = function_find(address);
}

static void holding_add(struct holding *sum, struct holding part) {
    sum->blocks += part.blocks;
    sum->bytes += part.bytes;
    sum->pinned += part.pinned;
}

struct heap heap_read(const char *file) {
    char *text = strdupa(run("cat %s", file));
    cr_assert(strlen(text) > 6 && !strcmp(text + strlen(text) - 6, "# end\n"));
    struct holding header = {0}, recorded = {0};
    double rate = 0;
    cr_assert_geq(sscanf(strsep(&text, "\n"), "heap profile: %lf: %lf [0: 0] @ heap_v2/%lf",
                         &header.blocks, &header.bytes, &rate),
                  2);
    module_count = known_count = 0;
    struct heap heap = {0};
    struct record record = {0};
    for (char *line; (line = strsep(&text, "\n"));) {
        struct module *module = &modules[module_count];
        module_count += sscanf(line, "# module %lx %lx %lx %*s %m[^\n]", &module->bias,
                               &module->start, &module->end, &module->path) == 4;
        cr_assert_lt(module_count, MOST_MODULES);
        sscanf(line, "# pinned %lf", &record.held.pinned);
        sscanf(line, "# class %ms", &record.class_name);
        uintptr_t frames[2] = {0};
        if (sscanf(line, "%lf: %lf [0: 0] @ %lx %lx", &record.held.blocks, &record.held.bytes,
                   &frames[0], &frames[1]) >= 3) {
            holding_add(&recorded, record.held);
            double scale =
                rate > 0 ? -1 / expm1(-record.held.bytes / record.held.blocks / rate) : 1;
            record.held.blocks *= scale;
            record.held.bytes *= scale;
            record.function = function_at(frames[0]);
            record.caller = function_at(frames[1]);
            holding_add(&heap.total, record.held);
            heap.records = reallocarray(heap.records, heap.count + 1, sizeof record);
            heap.records[heap.count++] = record;
            record = (struct record){0};
        }
    }
    cr_assert(header.blocks == recorded.blocks && header.bytes == recorded.bytes);
    return heap;
}

struct holding held_by(struct heap heap, const char *function) {
    struct holding sum = {0};
    for (size_t index = 0; index < heap.count; index++) {
        if (!strcmp(heap.records[index].function, function)) {
            holding_add(&sum, heap.records[index].held);
        }
    }
    return sum;
}
