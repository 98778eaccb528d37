// The reports that list classes, instances, roots and statistics.
#include "gc/census.h"
#include "gc/writer.h"
#include "objects/object.h"

#include <binned/objects/collect.h>
#include <inttypes.h>
#include <stdlib.h>

struct tally {
    const char *class_name; // NULL while it has no instances
    size_t count;
    size_t own_bytes;
    size_t total_bytes;
};

static bool object_is_reported(const bnd_object *object) {
    return !object_has(object, BND_DEFAULT_OBJECT) && !object_is_gone(object);
}

static void tally_add(bnd_object *object, void *tallies) {
    if (object_is_reported(object)) {
        struct tally *tally = (struct tally *)tallies + object->bnd_header.class_id;
        tally->class_name = type_name_of(object);
        tally->count++;
        tally->own_bytes += chunk_of(object)->slot_size;
        tally->total_bytes += object_total_bytes(object);
    }
}

static int tally_compare(const void *left, const void *right) {
    const struct tally *a = left;
    const struct tally *b = right;
    if (a->total_bytes != b->total_bytes) {
        return a->total_bytes > b->total_bytes ? -1 : 1;
    }
    return a->count ? strcmp(a->class_name, b->class_name) : 0;
}

static bool tallies_write(struct tally *tallies, size_t count, FILE *stream, bnd_format format) {
    static const struct column_style columns[] = {
        {"class", -24}, {"count", 12}, {"own_bytes", 14}, {"total_bytes", 14}, {0}};
    objects_visit(tally_add, tallies);
    qsort(tallies, count, sizeof *tallies, tally_compare);
    struct writer writer = writer_begin(stream, format, "classes", columns);
    for (size_t index = 0; index < count && tallies[index].count; index++) {
        writer_text(&writer, tallies[index].class_name);
        writer_number(&writer, tallies[index].count);
        writer_number(&writer, tallies[index].own_bytes);
        writer_number(&writer, tallies[index].total_bytes);
    }
    return writer_end(&writer, "no objects\n");
}

bool bnd_report_classes(FILE *stream, bnd_format format) {
    unsigned suspended = census_begin("bnd_report_classes");
    struct tally *tallies = bnd_calloc(types_limit(), sizeof *tallies);
    bool written = tallies && tallies_write(tallies, types_limit(), stream, format);
    bnd_free(tallies);
    census_end(suspended);
    return written;
}

struct listing {
    struct writer writer;
    const bnd_class *cls;
    bool incomplete;
};

static void listing_add(bnd_object *object, void *context) {
    struct listing *listing = context;
    if (object_is_reported(object) && bnd_is_a(object, listing->cls)) {
        char *path = path_duplicate(object);
        listing->incomplete |= !path;
        writer_text(&listing->writer, type_name_of(object));
        writer_number(&listing->writer, bnd_index(object));
        writer_number(&listing->writer, object_total_bytes(object));
        writer_text(&listing->writer, path);
        bnd_free(path);
    }
}

bool bnd_report_instances(FILE *stream, bnd_format format, const bnd_class *cls) {
    static const struct column_style columns[] = {
        {"class", -24}, {"index", 10}, {"total_bytes", 12}, {"path", 0}, {0}};
    if (!cls) {
        return fail_with(EINVAL);
    }
    unsigned suspended = census_begin("bnd_report_instances");
    struct listing listing = {writer_begin(stream, format, "instances", columns), cls, false};
    objects_visit(listing_add, &listing);
    census_end(suspended);
    return writer_end(&listing.writer, "no instances\n") && !listing.incomplete;
}

static bool root_is_reported(const struct root *root, void *unused) {
    (void)unused;
    return root->kind != ROOT_PERMANENT || !object_has(root->object, BND_DEFAULT_OBJECT);
}

bool bnd_report_roots(FILE *stream, bnd_format format) {
    unsigned suspended = census_begin("bnd_report_roots");
    struct root_list list = roots_list();
    roots_filter(&list, root_is_reported, NULL);
    roots_describe(&list);
    census_end(suspended);
    bool written = roots_write(&list, stream, format, "no roots\n");
    roots_free(&list);
    return written;
}

static void statistic_write(struct writer *writer, const char *name, uint64_t value) {
    writer_text(writer, name);
    writer_number(writer, value);
}

bool bnd_report_stats(FILE *stream, bnd_format format) {
    static const struct column_style columns[] = {{"name", -28}, {"value", 16}, {0}};
    static const char *const phases[BND_PHASE_IDLE] = {"clear", "roots",  "mark",  "unlink",
                                                       "begin", "finish", "sweep", "release"};
    bnd_gc_stats stats;
    bnd_gc_stats_get(&stats);
    struct writer writer = writer_begin(stream, format, "stats", columns);
#define STATISTIC(member) statistic_write(&writer, #member, stats.member);
    BND_PRIVATE_EACH(STATISTIC, objects, bytes, ceiling, debt, peak_debt, roots, clusters,
                     waiting_objects, marker_threads, young_cycles, full_cycles, objects_marked,
                     bytes_marked, objects_freed, bytes_freed, steps, blocked_steps,
                     lengthened_steps, lengthened_nanoseconds, longest_pause_nanoseconds)
    char name[sizeof "pauses_under_18446744073709551615_us"];
    for (bnd_phase phase = 0; phase < BND_PHASE_IDLE; phase++) {
        snprintf(name, sizeof name, "%s_nanoseconds", phases[phase]);
        statistic_write(&writer, name, stats.phase_nanoseconds[phase]);
    }
    for (size_t bucket = 0; bucket < BND_PAUSE_BUCKETS; bucket++) {
        if (stats.pauses[bucket]) {
            snprintf(name, sizeof name, "pauses_under_%" PRIu64 "_us", bit_at(bucket));
            statistic_write(&writer, name, stats.pauses[bucket]);
        }
    }
    return writer_end(&writer, "");
}
