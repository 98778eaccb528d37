#include "profile.h"

#include "tools/common/support.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum { DECIMAL = 10, HEXADECIMAL = 16 };
enum section { SECTION_HEADER, SECTION_RECORDS, SECTION_MAPS, SECTION_END };

struct reader {
    struct profile *profile;
    enum section section;
    bool two_lines;     // jemalloc's spelling: a stack, and its counts beneath
    bool awaits_counts; // such a stack has been read
    struct record next; // what is known of the coming record
};

// Each scan_ function skips spaces, and moves the cursor only past what it accepts.
static void scan_spaces(const char **cursor) {
    *cursor += strspn(*cursor, " \t");
}

static bool scan_text(const char **cursor, const char *text) {
    scan_spaces(cursor);
    bool found = text_starts_with(*cursor, text);
    *cursor += found ? strlen(text) : 0;
    return found;
}

static bool scan_number(const char **cursor, int base, uint64_t *value) {
    scan_spaces(cursor);
    char *end = NULL;
    errno = 0;
    *value = strtoull(*cursor, &end, base);
    bool found = isxdigit((unsigned char)**cursor) && end != *cursor && !errno;
    *cursor = found ? end : *cursor;
    return found;
}

static bool scan_end(const char **cursor) {
    scan_spaces(cursor);
    return !**cursor;
}

// These two replace the string at `result`, unless that is NULL.
static bool scan_until(const char **cursor, const char *stops, char **result) {
    scan_spaces(cursor);
    size_t length = strcspn(*cursor, stops);
    if (result) {
        free(*result);
        *result = text_format("%.*s", (int)length, *cursor);
    }
    *cursor += length;
    return length;
}

static bool scan_word(const char **cursor, char **result) {
    return scan_until(cursor, " \t", result);
}

// "3: 96 [0: 0]"
static bool scan_counts(const char **cursor, struct amounts *amounts) {
    uint64_t blocks = 0, bytes = 0, unused = 0;
    bool found = scan_number(cursor, DECIMAL, &blocks) && scan_text(cursor, ":") &&
                 scan_number(cursor, DECIMAL, &bytes) && scan_text(cursor, "[") &&
                 scan_number(cursor, DECIMAL, &unused) && scan_text(cursor, ":") &&
                 scan_number(cursor, DECIMAL, &unused) && scan_text(cursor, "]");
    amounts->blocks = (double)blocks;
    amounts->bytes = (double)bytes;
    return found;
}

static bool scan_stack(const char **cursor, struct record *record) {
    if (!scan_text(cursor, "@")) {
        return false;
    }
    for (uint64_t address = 0; scan_number(cursor, HEXADECIMAL, &address);) {
        ARRAY_APPEND(record->stack, record->depth, address);
    }
    return scan_end(cursor);
}

static bool header_parse(struct reader *reader, const char *line) {
    scan_text(&line, BYTE_ORDER_MARK);
    reader->two_lines = !scan_text(&line, "heap profile:");
    if (!reader->two_lines &&
        !(scan_counts(&line, &(struct amounts){0}) && scan_text(&line, "@"))) {
        return false;
    }
    reader->section = SECTION_RECORDS;
    if (scan_text(&line, "heap_v2/")) {
        return scan_number(&line, DECIMAL, &reader->profile->rate) && scan_end(&line);
    }
    return !reader->two_lines && scan_text(&line, "heapprofile") && scan_end(&line);
}

static void record_free(struct record *record) {
    free(record->class_name);
    free(record->stack);
}

// A block of n bytes is sampled with the chance 1 - exp(-n / rate).
static void record_finish(struct reader *reader) {
    struct profile *profile = reader->profile;
    struct amounts *amounts = &reader->next.amounts;
    profile->samples += amounts->blocks;
    if (profile->rate && amounts->blocks > 0 && amounts->bytes > 0) {
        double chance = -expm1(-amounts->bytes / amounts->blocks / (double)profile->rate);
        amounts->blocks /= chance;
        amounts->bytes /= chance;
    }
    if (amounts->blocks > 0) {
        ARRAY_APPEND(profile->records, profile->record_count, reader->next);
    } else {
        record_free(&reader->next);
    }
    reader->next = (struct record){0};
    reader->awaits_counts = false;
}

static bool record_parse(struct reader *reader, const char *line) {
    if (!reader->two_lines) {
        bool good = scan_counts(&line, &reader->next.amounts) && scan_stack(&line, &reader->next);
        if (good) {
            record_finish(reader);
        }
        return good;
    }
    if (!reader->awaits_counts) {
        // The totals, and each thread's share of the record before, are of no use here.
        reader->awaits_counts = !scan_text(&line, "t");
        return !reader->awaits_counts || scan_stack(&line, &reader->next);
    }
    bool good = scan_text(&line, "t*:") && scan_counts(&line, &reader->next.amounts);
    record_finish(reader);
    return good && scan_end(&line);
}

static void module_free(struct module *module) {
    free(module->build_id);
    free(module->path);
}

static bool module_parse(struct profile *profile, const char *line) {
    struct module module = {0};
    if (!scan_number(&line, HEXADECIMAL, &module.bias) ||
        !scan_number(&line, HEXADECIMAL, &module.start) ||
        !scan_number(&line, HEXADECIMAL, &module.end) ||
        !(scan_text(&line, "- ") || scan_word(&line, &module.build_id)) ||
        !scan_until(&line, "", &module.path)) {
        module_free(&module);
        return false;
    }
    ARRAY_APPEND(profile->modules, profile->module_count, module);
    return true;
}

// "55d0c8a01000-55d0c8a02000 r-xp 00001000 08:01 1234 /srv/app/server"
static bool mapping_parse(struct profile *profile, const char *line) {
    struct module module = {.by_offset = true};
    uint64_t offset = 0;
    if (!scan_number(&line, HEXADECIMAL, &module.start) || !scan_text(&line, "-") ||
        !scan_number(&line, HEXADECIMAL, &module.end)) {
        return false;
    }
    bool code = scan_text(&line, "r-xp") || scan_text(&line, "rwxp");
    if (!code || profile->version) {
        return true;
    }
    if (!scan_number(&line, HEXADECIMAL, &offset) || !scan_word(&line, NULL) ||
        !scan_word(&line, NULL)) {
        return false;
    }
    module.bias = module.start - offset;
    if (!scan_end(&line)) {
        scan_until(&line, "", &module.path);
        ARRAY_APPEND(profile->modules, profile->module_count, module);
    }
    return true;
}

static bool remark_parse(struct reader *reader, const char *line) {
    struct profile *profile = reader->profile;
    if (scan_text(&line, "binned ")) {
        return scan_number(&line, DECIMAL, &profile->version) && scan_end(&line);
    }
    if (scan_text(&line, "process ")) {
        bool good = scan_number(&line, DECIMAL, &profile->process);
        scan_until(&line, "", &profile->program);
        return good;
    }
    if (scan_text(&line, "snapshot ")) {
        return scan_word(&line, &profile->reason) && scan_number(&line, DECIMAL, &profile->time);
    }
    if (scan_text(&line, "module ")) {
        return module_parse(profile, line);
    }
    if (scan_text(&line, "pinned ")) {
        uint64_t pinned = 0;
        bool good = scan_number(&line, DECIMAL, &pinned) && scan_end(&line);
        reader->next.amounts.pinned = (double)pinned;
        return good;
    }
    if (scan_text(&line, "class ")) {
        return scan_until(&line, "", &reader->next.class_name);
    }
    if (scan_text(&line, "lost ")) {
        return scan_number(&line, DECIMAL, &profile->lost);
    }
    if (strcmp(line, "end") == 0) {
        bool good = reader->section == SECTION_MAPS;
        reader->section = SECTION_END;
        return good;
    }
    return true;
}

static bool line_parse(struct reader *reader, char *text) {
    for (size_t length = strlen(text); length && isspace((unsigned char)text[length - 1]);) {
        text[--length] = '\0';
    }
    const char *line = text;
    if (scan_end(&line)) {
        return true;
    }
    if (reader->section == SECTION_HEADER) {
        return header_parse(reader, line);
    }
    if (reader->section == SECTION_END) {
        return false;
    }
    if (scan_text(&line, "#")) {
        return remark_parse(reader, line);
    }
    if (reader->section == SECTION_MAPS) {
        return mapping_parse(reader->profile, line);
    }
    if (strcmp(line, "MAPPED_LIBRARIES:") == 0) {
        reader->section = SECTION_MAPS;
        return !reader->awaits_counts;
    }
    return record_parse(reader, line);
}

static char *foreign_describe(const char *first_line) {
    static const struct {
        const char *start, *kind;
    } kinds[] = {
        {"\177ELF", "it is a program or a library"},
        {"\x1f\x8b", "it is compressed with gzip"},
        {"\xff\xfe", "it is text in UTF-16"},
        {"\xfe\xff", "it is text in UTF-16"},
        {"heap profile:", "its first line ends in neither heap_v2/RATE nor heapprofile"},
        {"", "it starts with neither 'heap profile:' nor 'heap_v2/RATE'"},
    };
    size_t i = 0;
    while (!text_starts_with(first_line, kinds[i].start)) {
        i++;
    }
    return text_format("is not a heap profile: %s", kinds[i].kind);
}

static char *oversize_describe(void) {
    return text_format("is over the limit of %d MiB for a profile", PROFILE_SIZE_LIMIT >> 20);
}

static bool line_starts_profile(const char *line) {
    scan_text(&line, BYTE_ORDER_MARK);
    return scan_text(&line, "heap");
}

static bool has_lone_return(const char *line) {
    const char *found = strchr(line, '\r');
    return found && found[strspn(found, " \t\r\n")];
}

static char *lines_read(struct reader *reader, FILE *stream, char *line) {
    const struct profile *profile = reader->profile;
    size_t number = 0, size = 0;
    bool whole = true; // the last line had its line end
    bool good = true;
    while (good && fgets(line, PROFILE_LINE_LIMIT, stream)) {
        size_t length = strlen(line);
        number++;
        size += length;
        whole = length && line[length - 1] == '\n';
        bool first = reader->section == SECTION_HEADER;
        if (has_lone_return(line) && (!first || line_starts_profile(line))) {
            return text_format("is damaged: line %zu ends in CR alone, not in LF or CR LF", number);
        }
        good = (whole || feof(stream)) && line_parse(reader, line);
        if (!good && first && !(feof(stream) && line_starts_profile(line))) {
            return foreign_describe(line);
        }
        if (size > PROFILE_SIZE_LIMIT) {
            return oversize_describe();
        }
        if (profile->version > PROFILE_VERSION) {
            return text_format("has format version %" PRIu64 ", and this command reads up to %d",
                               profile->version, PROFILE_VERSION);
        }
        if (!good && !feof(stream)) {
            return text_format("is damaged: line %zu %s", number,
                               whole ? "makes no sense" : "is too long, or is not text");
        }
    }
    if (ferror(stream)) {
        return text_format("cannot be read: %s", strerror(errno));
    }
    if (good && reader->section == SECTION_HEADER) {
        return text_format("is empty");
    }
    bool ended = profile->version ? reader->section == SECTION_END
                                  : reader->section == SECTION_MAPS && whole;
    return good && ended ? NULL : text_format("is truncated: it stops at line %zu", number);
}

static int module_compare(const void *left, const void *right) {
    const struct module *a = left, *b = right;
    return ORDER_OF(a->start, b->start);
}

char *profile_read(FILE *stream, struct profile *profile) {
    *profile = (struct profile){0};
    struct stat status;
    if (fstat(fileno(stream), &status) == 0 && status.st_size > PROFILE_SIZE_LIMIT) {
        return oversize_describe();
    }
    struct reader reader = {.profile = profile};
    char *line = array_new(PROFILE_LINE_LIMIT, 1);
    char *problem = lines_read(&reader, stream, line);
    free(line);
    record_free(&reader.next);
    array_sort(profile->modules, profile->module_count, sizeof *profile->modules, module_compare);
    return problem;
}

void profile_free(struct profile *profile) {
    for (size_t i = 0; i < profile->record_count; i++) {
        record_free(&profile->records[i]);
    }
    for (size_t i = 0; i < profile->module_count; i++) {
        module_free(&profile->modules[i]);
    }
    free(profile->records);
    free(profile->modules);
    free(profile->program);
    free(profile->reason);
    *profile = (struct profile){0};
}

static int module_locate(const void *key, const void *element) {
    const struct module *module = element;
    uint64_t address = *(const uint64_t *)key;
    return address < module->start ? -1 : address >= module->end;
}

const struct module *profile_module(const struct profile *profile, uint64_t address) {
    return profile->module_count ? bsearch(&address, profile->modules, profile->module_count,
                                           sizeof *profile->modules, module_locate)
                                 : NULL;
}
