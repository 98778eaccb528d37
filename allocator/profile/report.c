#include "report.h"

#include "allocator/os_syscall.h"
#include "allocator/stats.h"
#include "document.h"
#include "modules.h"
#include "odds.h"
#include "sampler.h"
#include "snapshot.h"
#include "store.h"
#include "survey.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define FORMAT_VERSION 1
#define PINNING_SITES 20
// The text form is for reading; the profile has every frame.
#define TEXT_FRAMES 4
#define SHORT_TEXT 32

static struct {
    _Atomic size_t chunks;
    _Atomic size_t bytes;
    _Atomic size_t peak;
} arenas;

static bnd_private_class_lister *_Atomic class_lister;

LARGE struct {
    struct census census;
    bnd_inspection heap;
    size_t pinned[CLASS_END];                  // by class; the first is of all
    const struct site *top[PINNING_SITES + 1]; // by `stack_pinned`; a NULL ends them
    char status[4 * KIB];                      // the start of /proc/PID/status
    char meminfo[4 * KIB];
} report_figures;

void report_count_arena_chunk(ptrdiff_t bytes) {
    relaxed_add(&arenas.chunks, bytes > 0 ? 1 : -1UL);
    peak_raise(&arenas.peak, relaxed_add(&arenas.bytes, (size_t)bytes) + (size_t)bytes);
}

void report_set_class_lister(bnd_private_class_lister *lister) {
    class_lister = lister;
}

// Empty if it cannot be read.
static void file_read(const char *path, char *text, size_t size) {
    long file = os_syscall(SYS_openat, (unsigned long)AT_FDCWD, (uintptr_t)path,
                           O_RDONLY | O_CLOEXEC, 0, 0, 0);
    long length = 0;
    if (file >= 0) {
        length = os_syscall(SYS_read, (unsigned long)file, (uintptr_t)text, size - 1, 0, 0, 0);
        os_syscall(SYS_close, (unsigned long)file, 0, 0, 0, 0, 0);
    }
    text[length > 0 ? length : 0] = '\0';
}

// For the lines "Name:   123 kB".
static size_t bytes_after(const char *text, const char *label) {
    const char *found = strstr(text, label);
    return found ? strtoul(found + strlen(label), NULL, 10) * KIB : 0;
}

static void pinned_add(const struct unit_view *unit, void *context) {
    size_t *pinned = context;
    pinned[unit->size_class] += unit->pinned;
    pinned[CLASS_NONE] += unit->pinned;
}

static void top_sites_find(const struct site **top) {
    struct site *newest = sites_newest();
    for (struct site *site = newest; site; site = site->next) {
        site->stack_pinned = 0;
    }
    size_t count = 0;
    // A stack's first site is the last of them to come.
    for (struct site *site = newest; site; site = site->next) {
        site->stack->first_site->stack_pinned += site->pinned;
        if (site->stack_pinned >= 1) {
            size_t at = count;
            for (; at && top[at - 1]->stack_pinned < site->stack_pinned; at--) {
                top[at] = top[at - 1];
            }
            top[at] = site;
            count = min_size(count + 1, PINNING_SITES);
        }
    }
    top[count] = NULL;
}

void report_prepare(void) {
    census_take(&report_figures.census);
    census_summarize(&report_figures.census, &report_figures.heap);
    memset(report_figures.pinned, 0, sizeof report_figures.pinned);
    survey_units(pinned_add, report_figures.pinned);
    top_sites_find(report_figures.top);
    char path[SHORT_TEXT];
    snprintf(path, sizeof path, "/proc/%d/status", (int)occasion.process);
    file_read(path, report_figures.status, sizeof report_figures.status);
    file_read("/proc/meminfo", report_figures.meminfo, sizeof report_figures.meminfo);
}

#define SECTION(name, ...)      \
    section_begin(name, false); \
    RECORD_BEGIN(__VA_ARGS__);  \
    record_end();               \
    section_end()
#define FIELD_OF(record, name) \
    { #name, (record).name }
#define BYTES_FIELDS(bytes)                                                           \
    FIELD_OF(bytes, in_use), FIELD_OF(bytes, cached), FIELD_OF(bytes, free_resident), \
        FIELD_OF(bytes, released)
#define COUNTER_FIELDS(counters)                                         \
    FIELD_OF(counters, cache_misses), FIELD_OF(counters, cache_flushes), \
        FIELD_OF(counters, lock_waits)

static void surroundings_write(void) {
    section_begin("snapshot", false);
    RECORD_BEGIN({"time", occasion.time}, {"pid", (size_t)occasion.process},
                 {"sample_rate", sampler_rate});
    record_text("reason", occasion.reason);
    record_text("program", modules_program());
    record_end();
    section_end();
    const char *status = report_figures.status;
    SECTION("process", {"resident", bytes_after(status, "\nVmRSS:")},
            {"peak_resident", bytes_after(status, "\nVmHWM:")},
            {"anonymous", bytes_after(status, "\nRssAnon:")},
            {"swapped", bytes_after(status, "\nVmSwap:")},
            {"address_space", bytes_after(status, "\nVmSize:")});
    const char *meminfo = report_figures.meminfo;
    SECTION("system", {"total", bytes_after(meminfo, "MemTotal:")},
            {"available", bytes_after(meminfo, "MemAvailable:")},
            {"swap_total", bytes_after(meminfo, "SwapTotal:")},
            {"swap_free", bytes_after(meminfo, "SwapFree:")});
}

static void heap_write(void) {
    const bnd_inspection *heap = &report_figures.heap;
    SECTION("totals", BYTES_FIELDS(heap->totals), FIELD_OF(heap->totals, metadata),
            FIELD_OF(heap->totals, resident), FIELD_OF(heap->totals, peak),
            {"pinned", report_figures.pinned[CLASS_NONE]}, {"profiler", store_size()},
            FIELD_OF(*heap, threads), COUNTER_FIELDS(heap->counters));
    section_begin("classes", true);
    for (size_t index = 0; index < heap->class_count; index++) {
        const bnd_class_stats *stats = &heap->classes[index].stats;
        if (stats->bytes.peak) {
            RECORD_BEGIN(FIELD_OF(*stats, block_size), FIELD_OF(*stats, pools),
                         BYTES_FIELDS(stats->bytes),
                         {"pinned", report_figures.pinned[CLASS_FIRST + index]},
                         COUNTER_FIELDS(heap->classes[index].counters));
            record_end();
        }
    }
    section_end();
    SECTION("arenas", FIELD_OF(arenas, chunks), FIELD_OF(arenas, bytes), FIELD_OF(arenas, peak));
}

static void object_class_write(const char *name, size_t count, size_t bytes) {
    RECORD_BEGIN({"count", count}, {"bytes", bytes});
    record_text("class", name);
    record_end();
}

static void stack_write(const struct stack *stack) {
    uintptr_t frames[STACK_DEPTH];
    size_t depth = min_size(stack_unfold(stack, frames),
                            occasion.format == BND_REPORT_JSON ? STACK_DEPTH : TEXT_FRAMES);
    for (size_t index = 0; index < depth; index++) {
        const struct module *module = modules_find(frames[index]);
        char offset[SHORT_TEXT];
        snprintf(offset, sizeof offset, "%s0x%" PRIxPTR, module ? "+" : "",
                 frames[index] - (module ? module->bias + module->shift : 0));
        record_item("stack", index, index + 1 == depth, module ? basename(module->path) : "",
                    offset);
    }
}

static void pinning_site_write(const struct site *first) {
    double blocks = 0;
    double bytes = 0;
    for (const struct site *site = first; site; site = site->next_of_stack) {
        if (site->found.blocks) {
            double weight = odds_weight(site->found.bytes / site->found.blocks, sampler_rate);
            blocks += weight * (double)site->found.blocks;
            bytes += weight * (double)site->found.bytes;
        }
    }
    RECORD_BEGIN({"pinned", (size_t)(first->stack_pinned + 0.5)}, {"blocks", (size_t)blocks},
                 {"bytes", (size_t)bytes});
    stack_write(first->stack);
    record_end();
}

struct run {
    struct unit_view first;
    size_t units;
};

static void run_write(const struct run *run) {
    static const char kinds[][sizeof "blocks"] = {
        [UNIT_FREE] = "free", [UNIT_POOL] = "pool", [UNIT_BLOCKS] = "blocks", [UNIT_LENT] = "lent"};
    if (run->units) {
        char address[SHORT_TEXT];
        snprintf(address, sizeof address, "0x%" PRIxPTR, run->first.address);
        RECORD_BEGIN(FIELD_OF(*run, units), {"block_size", size_class_size(run->first.size_class)},
                     FIELD_OF(run->first, used), FIELD_OF(run->first, resident));
        record_text("kind", kinds[run->first.kind]);
        record_text("address", address);
        record_end();
    }
}

static void run_extend(const struct unit_view *unit, void *context) {
    struct run *run = context;
    if (unit->address != run->first.address + run->units * UNIT_SIZE ||
        unit->kind != run->first.kind || unit->size_class != run->first.size_class ||
        unit->used != run->first.used || unit->resident != run->first.resident) {
        run_write(run);
        *run = (struct run){.first = *unit};
    }
    run->units++;
}

void report_write(void) {
    document_begin("binned-memory-report", FORMAT_VERSION);
    surroundings_write();
    heap_write();
    section_begin("objects", true);
    bnd_private_class_lister *lister = class_lister;
    if (lister) {
        lister(object_class_write);
    }
    section_end();
    section_begin("pinning_sites", true);
    for (const struct site *const *site = report_figures.top; *site; site++) {
        pinning_site_write(*site);
    }
    section_end();
    if (occasion.format == BND_REPORT_JSON) {
        section_begin("map", true);
        struct run run = {0};
        survey_units(run_extend, &run);
        run_write(&run);
        section_end();
    }
    document_end();
}
