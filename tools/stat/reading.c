#include "reading.h"

#include "tools/common/grid.h"

#include <inttypes.h>
#include <jansson.h>
#include <stdlib.h>

enum { FORMAT_VERSION = 1 }; // of the JSON; rises when a field goes or changes its meaning

struct field {
    const char *key; // in JSON, and within the name of a metric
    size_t offset;
    bool per_class; // it says something of a size class too
    const char *help;
};

#define SIZE(name, per_class, help) \
    { #name, offsetof(bnd_stats, name), per_class, help }
static const struct field sizes[] = {
    SIZE(in_use, true, "Blocks that the program holds, at their usable size"),
    SIZE(cached, true, "Free blocks in thread caches and the recycler"),
    SIZE(free_resident, true, "Other free memory that is still in RAM"),
    SIZE(released, true, "Address space with no memory behind it"),
    SIZE(metadata, false, "The allocator's own records"),
    SIZE(resident, false, "In use, cached, free and resident, and metadata together"),
    SIZE(peak, false, "The most that has been resident"),
};

#define COUNTER(name, help) \
    { #name, offsetof(bnd_counters, name), true, help }
static const struct field counters[] = {
    COUNTER(cache_misses, "Times that a thread's cache had no block to give"),
    COUNTER(cache_flushes, "Times that a thread's cache passed blocks on"),
    COUNTER(lock_waits, "Times that a thread found a lock of the heap taken"),
};

// Both structs are made of 64-bit fields.
static uint64_t field_read(const void *values, const struct field *field) {
    return *(const uint64_t *)((const char *)values + field->offset);
}

// Once it has been used it stays, so that no counter disappears.
static bool class_is_shown(const bnd_inspection *heap, size_t index) {
    return heap->classes[index].stats.pools || heap->classes[index].counters.cache_misses;
}

static void sizes_add(struct grid *grid, const bnd_stats *stats, bool of_class) {
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        if (sizes[i].per_class || !of_class) {
            grid_add_quantity(grid, (double)field_read(stats, &sizes[i]), UNIT_BYTES);
        }
    }
}

// The totals if `before` is NULL.
static void counters_add(struct grid *grid, const bnd_counters *now, const bnd_counters *before,
                         double seconds) {
    for (size_t i = 0; i < COUNT_OF(counters); i++) {
        uint64_t count = field_read(now, &counters[i]);
        uint64_t old = before ? field_read(before, &counters[i]) : 0;
        // They start again at exec.
        grid_add_quantity(grid,
                          (double)(count >= old ? count - old : count) / (before ? seconds : 1),
                          UNIT_COUNT);
    }
}

static struct grid grid_with_counters(const char *headings, bool as_rates) {
    char *all = text_format("%s|%s", headings,
                            as_rates ? "Misses/s|Flushes/s|Waits/s" : "Misses|Flushes|Waits");
    struct grid grid = grid_new(NULL, all, false);
    free(all);
    return grid;
}

void reading_write_text(const struct reading *reading, const struct reading *earlier,
                        FILE *stream) {
    const bnd_inspection *heap = &reading->heap;
    text_line_write(stream, "%s, process %d: %zu thread%s with a cache, %s%s, control %s",
                    reading->name, reading->process, heap->threads, heap->threads == 1 ? "" : "s",
                    heap->sample_rate > 1 ? "sampling one in "
                    : heap->sample_rate   ? "recording every block"
                                          : "not sampling",
                    heap->sample_rate > 1 ? BYTES_TEXT((double)heap->sample_rate) : "",
                    heap->has_control ? "on" : "off");
    double seconds = earlier ? reading->clock - earlier->clock : 0;
    struct grid totals =
        grid_with_counters("In use|Cached|Free|Released|Metadata|Resident|Peak", earlier);
    sizes_add(&totals, &heap->totals, false);
    counters_add(&totals, &heap->counters, earlier ? &earlier->heap.counters : NULL, seconds);
    grid_write_text(&totals, stream);
    grid_free(&totals);

    struct grid classes =
        grid_with_counters("Size|Pools|Full|In use|Cached|Free|Released", earlier);
    for (size_t i = 0; i < heap->class_count; i++) {
        const bnd_class_stats *class = &heap->classes[i].stats;
        if (class_is_shown(heap, i)) {
            grid_add_quantity(&classes, (double)class->block_size, UNIT_COUNT);
            grid_add_quantity(&classes, (double)class->pools, UNIT_COUNT);
            grid_add_share(&classes, class->occupancy, class->pools > 0);
            sizes_add(&classes, &class->bytes, true);
            counters_add(&classes, &heap->classes[i].counters,
                         earlier ? &earlier->heap.classes[i].counters : NULL, seconds);
        }
    }
    grid_write_text(&classes, stream);
    grid_free(&classes);
}

static void number_set(json_t *object, const char *key, uint64_t value) {
    json_object_set_new(object, key, json_integer((json_int_t)value));
}

static void figures_set(json_t *object, const bnd_stats *stats, const bnd_counters *counts,
                        bool of_class) {
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        if (sizes[i].per_class || !of_class) {
            number_set(object, sizes[i].key, field_read(stats, &sizes[i]));
        }
    }
    for (size_t i = 0; i < COUNT_OF(counters); i++) {
        number_set(object, counters[i].key, field_read(counts, &counters[i]));
    }
}

void reading_write_json(const struct reading *reading, FILE *stream) {
    const bnd_inspection *heap = &reading->heap;
    json_t *totals = json_object(), *classes = json_array();
    figures_set(totals, &heap->totals, &heap->counters, false);
    number_set(totals, "threads", heap->threads);
    for (size_t i = 0; i < heap->class_count; i++) {
        if (class_is_shown(heap, i)) {
            json_t *class = json_object();
            number_set(class, "block_size", heap->classes[i].stats.block_size);
            number_set(class, "pools", heap->classes[i].stats.pools);
            figures_set(class, &heap->classes[i].stats.bytes, &heap->classes[i].counters, true);
            json_array_append_new(classes, class);
        }
    }
    char *name = text_as_utf8(reading->name);
    json_t *root =
        json_pack("{s:s, s:i, s:I, s:i, s:s, s:I, s:b, s:o, s:o}", "format", "binned-stat",
                  "version", FORMAT_VERSION, "time", (json_int_t)(reading->time * 1e3), "pid",
                  reading->process, "name", name, "sample_rate", (json_int_t)heap->sample_rate,
                  "control", heap->has_control, "totals", totals, "classes", classes);
    json_dumpf(root, stream, JSON_COMPACT);
    fputc('\n', stream);
    json_decref(root);
    free(name);
}

struct metric {
    const char *prefix, *key, *suffix; // of its name
    const char *help;
};

static void metric_begin(struct metric metric, FILE *stream) {
    char *name = text_format("%s%s%s", metric.prefix, metric.key, metric.suffix);
    fprintf(stream, "# HELP %s %s.\n# TYPE %s %s\n", name, metric.help, name,
            text_starts_with(metric.suffix, "_total") ? "counter" : "gauge");
    free(name);
}

// `block_size` is 0 for the whole heap.
static void sample_write(struct metric metric, pid_t process, size_t block_size, uint64_t value,
                         FILE *stream) {
    fprintf(stream, "%s%s%s{pid=\"%d\"", metric.prefix, metric.key, metric.suffix, process);
    if (block_size) {
        fprintf(stream, ",block_size=\"%zu\"", block_size);
    }
    fprintf(stream, "} %" PRIu64 "\n", value);
}

static void total_write(const struct reading *reading, const void *values,
                        const struct field *field, const char *suffix, FILE *stream) {
    struct metric metric = {"binned_", field->key, suffix, field->help};
    metric_begin(metric, stream);
    sample_write(metric, reading->process, 0, field_read(values, field), stream);
}

// `first` is the field's struct in the first class.
static void classes_write(const struct reading *reading, const void *first,
                          const struct field *field, const char *suffix, FILE *stream) {
    const bnd_inspection *heap = &reading->heap;
    struct metric metric = {"binned_class_", field->key, suffix, field->help};
    metric_begin(metric, stream);
    for (size_t i = 0; i < heap->class_count; i++) {
        if (class_is_shown(heap, i)) {
            sample_write(metric, reading->process, heap->classes[i].stats.block_size,
                         field_read((const char *)first + i * sizeof *heap->classes, field),
                         stream);
        }
    }
}

void reading_write_prometheus(const struct reading *reading, FILE *stream) {
    static const struct field threads = {"threads", offsetof(bnd_inspection, threads), false,
                                         "Threads that have a cache"};
    static const struct field pools = {"pools", offsetof(bnd_class_stats, pools), true,
                                       "Pools of 64 KiB"};
    const bnd_inspection *heap = &reading->heap;
    total_write(reading, heap, &threads, "", stream);
    classes_write(reading, &heap->classes->stats, &pools, "", stream);
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        total_write(reading, &heap->totals, &sizes[i], "_bytes", stream);
        if (sizes[i].per_class) {
            classes_write(reading, &heap->classes->stats.bytes, &sizes[i], "_bytes", stream);
        }
    }
    for (size_t i = 0; i < COUNT_OF(counters); i++) {
        total_write(reading, &heap->counters, &counters[i], "_total", stream);
        classes_write(reading, &heap->classes->counters, &counters[i], "_total", stream);
    }
}
