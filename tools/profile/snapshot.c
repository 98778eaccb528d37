#include "snapshot.h"

#include "tools/common/support.h"
#include "tools/common/text.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static void facts_copy(const json_t *report, struct profile *profile) {
    profile->process = (uint64_t)memory_number(report, "snapshot", "pid");
    profile->time = (uint64_t)memory_number(report, "snapshot", "time");
    profile->program = text_format("%s", memory_text(report, "snapshot", "program"));
    profile->reason = text_format("%s", memory_text(report, "snapshot", "reason"));
}

struct snapshot snapshot_load(const char *path) {
    bool standard = strcmp(path, "-") == 0;
    FILE *stream = standard ? stdin : fopen(path, "re");
    struct stat status;
    if (!stream || fstat(fileno(stream), &status) != 0) {
        fail("cannot read %s: %s", path, strerror(errno));
    }
    struct snapshot snapshot = {.has_profile = ungetc(getc(stream), stream) != '{',
                                .written = S_ISREG(status.st_mode) ? status.st_mtime : 0};
    char *problem = snapshot.has_profile ? profile_read(stream, &snapshot.profile)
                                         : memory_read(stream, &snapshot.memory);
    if (problem) {
        fail("%s %s", standard ? "the input" : path, text_printable(problem));
    }
    if (!snapshot.has_profile) {
        facts_copy(snapshot.memory.root, &snapshot.profile);
    }
    fclose(stream);
    return snapshot;
}

void snapshot_add_memory(struct snapshot *snapshot, const char *path, FILE *notes) {
    const struct profile *profile = &snapshot->profile;
    if (!profile->version || !snapshot->written || strcmp(path, "-") == 0) {
        return;
    }
    char *report_path = text_format("%s.json", path);
    FILE *stream = fopen(report_path, "re");
    char *problem = stream ? memory_read(stream, &snapshot->memory)
                           : text_format("cannot be read (%s)", strerror(errno));
    const json_t *root = snapshot->memory.root;
    if (!problem && (memory_number(root, "snapshot", "pid") != (double)profile->process ||
                     memory_number(root, "snapshot", "time") != (double)profile->time)) {
        problem = text_format("belongs to another snapshot");
        memory_free(&snapshot->memory);
    }
    if (problem) {
        text_line_write(notes, "%s %s, so the heap's totals and map are left out", report_path,
                        problem);
    }
    if (stream) {
        fclose(stream);
    }
    free(problem);
    free(report_path);
}

static const struct caller *site_choose(struct trace trace, const char *const *skipped) {
    for (size_t i = 0; i < trace.count; i++) {
        if (trace.callers[i]->role == ROLE_PROGRAM && !caller_matches(trace.callers[i], skipped)) {
            return trace.callers[i];
        }
    }
    return trace.count ? trace.callers[0] : NULL;
}

void snapshot_resolve(struct snapshot *snapshot, struct symbols *symbols,
                      const char *const *skipped) {
    const struct profile *profile = &snapshot->profile;
    time_t written =
        profile->time ? (time_t)(profile->time / MILLISECONDS_PER_SECOND) : snapshot->written;
    snapshot->entries.count = profile->record_count;
    snapshot->entries.items = array_new(profile->record_count, sizeof(struct entry));
    for (size_t i = 0; i < profile->record_count; i++) {
        const struct record *record = &profile->records[i];
        struct trace trace = symbols_trace(symbols, profile, written, record);
        snapshot->entries.items[i] = (struct entry){.now = record->amounts,
                                                    .trace = trace,
                                                    .site = site_choose(trace, skipped),
                                                    .class_name = record->class_name};
    }
    if (profile->lost) {
        text_line_write(symbols->notes,
                        "process %" PRIu64 " lacked the memory to record %" PRIu64
                        " blocks, so the figures are too low",
                        profile->process, profile->lost);
    }
}

void snapshot_free(struct snapshot *snapshot) {
    for (size_t i = 0; i < snapshot->entries.count; i++) {
        free(snapshot->entries.items[i].trace.callers);
    }
    free(snapshot->entries.items);
    memory_free(&snapshot->memory);
    profile_free(&snapshot->profile);
}

static void amounts_add(struct amounts *sum, struct amounts amounts) {
    sum->blocks += amounts.blocks;
    sum->bytes += amounts.bytes;
    sum->pinned += amounts.pinned;
}

void entry_add(struct entry *sum, const struct entry *entry) {
    amounts_add(&sum->now, entry->now);
    amounts_add(&sum->before, entry->before);
}

struct entry entries_sum(struct entries entries) {
    struct entry sum = entries.count ? entries.items[0] : (struct entry){0};
    for (size_t i = 1; i < entries.count; i++) {
        entry_add(&sum, &entries.items[i]);
    }
    return sum;
}

double entry_weight(const struct entry *entry, enum ranking ranking) {
    return ranking == RANK_PINNED ? entry->now.pinned : entry->now.bytes - entry->before.bytes;
}

// By their text, which stays the same from run to run where addresses do not.
static int caller_compare(const struct caller *a, const struct caller *b) {
    return a == b ? 0 : strcmp(a ? a->text : "", b ? b->text : "");
}

static int site_compare(const void *left, const void *right) {
    const struct entry *a = left, *b = right;
    return caller_compare(a->site, b->site);
}

static int stack_compare(const void *left, const void *right) {
    const struct entry *a = left, *b = right;
    for (size_t i = 0; i < a->trace.count && i < b->trace.count; i++) {
        int order = caller_compare(a->trace.callers[i], b->trace.callers[i]);
        if (order) {
            return order;
        }
    }
    return ORDER_OF(a->trace.count, b->trace.count);
}

static int class_compare(const void *left, const void *right) {
    const struct entry *a = left, *b = right;
    return strcmp(a->class_name, b->class_name);
}

// Ties keep the order of their members, which is that of the alphabet.
static int group_compare(const void *left, const void *right, void *ranking) {
    const struct group *a = left, *b = right;
    int order = ORDER_OF(entry_weight(&b->sum, *(enum ranking *)ranking),
                         entry_weight(&a->sum, *(enum ranking *)ranking));
    return order ? order : ORDER_OF(a->members.items, b->members.items);
}

struct groups groups_make(struct entries entries, enum grouping grouping, enum ranking ranking) {
    static int (*const comparers[])(const void *, const void *) = {
        [BY_SITE] = site_compare, [BY_STACK] = stack_compare, [BY_CLASS] = class_compare};
    array_sort(entries.items, entries.count, sizeof *entries.items, comparers[grouping]);
    struct groups groups = {.items = array_new(entries.count, sizeof *groups.items)};
    for (size_t start = 0, end = 1; end <= entries.count; end++) {
        if (end == entries.count ||
            comparers[grouping](&entries.items[start], &entries.items[end]) != 0) {
            struct entries members = {entries.items + start, end - start};
            groups.items[groups.count++] = (struct group){entries_sum(members), members};
            start = end;
        }
    }
    qsort_r(groups.items, groups.count, sizeof *groups.items, group_compare, &ranking);
    return groups;
}

void trace_write(struct trace trace, const char *indent, FILE *stream) {
    for (size_t i = 0; i < trace.count; i++) {
        fprintf(stream, "%s%s%s\n", indent, trace.callers[i]->text,
                trace.callers[i]->inlined ? " (inlined)" : "");
    }
    if (!trace.count) {
        fprintf(stream, "%s" NO_STACK "\n", indent);
    }
}
