// The readers, and all that is made of what they accept, under AddressSanitizer.
#include "profiled.h"
#include "tools/bench/random.h"
#include "tools/profile/findings.h"

#define HEAD "heap profile: 1: 1 [0: 0] @ heap_v2/1000\n# binned 1\n"
#define TAIL "MAPPED_LIBRARIES:\n# end\n"
#define REPORT "{\"format\": \"binned-memory-report\", \"version\": 1, "

enum { SAMPLE_LIMIT = 1 << 16, FUZZ_ROUNDS = 1500 };

struct sample {
    char bytes[SAMPLE_LIMIT];
    size_t size;
};

static void sample_load(struct sample *sample, const char *path) {
    ssize_t size = file_read_start(path, sample->bytes, SAMPLE_LIMIT / 2);
    cr_assert(size > 0 && size < SAMPLE_LIMIT / 2 - 1);
    sample->size = (size_t)size;
}

// Returns the problem, which lasts until the next call; empty if there is none.
static const char *bytes_read(const char *bytes, size_t size, struct snapshot *snapshot,
                              bool json) {
    static char message[BUFSIZ];
    FILE *stream = fmemopen((char *)bytes, size, "r");
    *snapshot = (struct snapshot){.has_profile = !json};
    char *problem =
        json ? memory_read(stream, &snapshot->memory) : profile_read(stream, &snapshot->profile);
    fclose(stream);
    snprintf(message, sizeof message, "%s", problem ? problem : "");
    free(problem);
    return message;
}

static struct snapshot text_read(const char *text) {
    struct snapshot snapshot;
    cr_assert_str_empty(bytes_read(text, strlen(text), &snapshot, false));
    return snapshot;
}

Test(reader, scales_each_record_by_its_own_chance) {
    struct snapshot snapshot = text_read(HEAD "# pinned 70\n# class A B\n2: 2000 [0: 0] @ 0x1 0x2\n"
                                              "1: 100000 [0: 0] @ 0x1\n" TAIL);
    const struct record *records = snapshot.profile.records;
    cr_assert_eq(snapshot.profile.record_count, 2);
    cr_expect_float_eq(records[0].amounts.bytes, 3163.95, 0.01); // 2000 / (1 - 1/e)
    cr_expect_float_eq(records[0].amounts.blocks, 3.16395, 0.0001);
    cr_expect_eq(records[0].amounts.pinned, 70);
    cr_expect_str_eq(records[0].class_name, "A B");
    cr_expect_float_eq(records[1].amounts.bytes, 100000, 0.01);
    cr_expect(records[1].amounts.pinned == 0 && !records[1].class_name);
    snapshot_free(&snapshot);
}

Test(reader, takes_jemallocs_spelling_and_counts_no_thread_twice) {
    struct snapshot snapshot =
        text_read("heap_v2/1000\n  t*: 2: 2000 [0: 0]\n@ 0x1100\n  t*: 2: 2000 [0: 0]\n"
                  "  t0: 2: 2000 [0: 0]\n\nMAPPED_LIBRARIES:\n"
                  "1000-2000 r-xp 00000400 08:01 7    /a b\n3000-4000 rw-p 00000000 00:00 0\n");
    cr_assert_eq(snapshot.profile.record_count, 1);
    cr_expect_float_eq(snapshot.profile.records->amounts.bytes, 3163.95, 0.01);
    cr_expect_str_eq(profile_module(&snapshot.profile, 0x1100)->path, "/a b");
    cr_expect_eq(profile_module(&snapshot.profile, 0x1100)->bias, 0xc00);
    cr_expect_null(profile_module(&snapshot.profile, 0x2000));
    snapshot_free(&snapshot);
}

Test(reader, names_what_is_wrong) {
    static const char *const cases[][2] = {
        {"\n\n", "is empty"},
        {"hello\n", "is not a heap profile"},
        {"heap profile: 1: 1 [0: 0] @ growth\n", "neither heap_v2/RATE nor heapprofile"},
        {HEAD "# binned 2\n" TAIL, "has format version 2"},
        {HEAD "1: -5 [0: 0] @ 0x1\n" TAIL, "line 3 makes no sense"},
        {HEAD "1: 99999999999999999999 [0: 0] @ 0x1\n" TAIL, "line 3 makes no sense"},
        {HEAD "1: 5 [0: 0] @ 0x1 oops\n" TAIL, "line 3 makes no sense"},
        {HEAD TAIL HEAD TAIL, "line 5 makes no sense"},
        {"heap_v2/1\n@ 0x1\n  t*: 1: 8 [0: 0]\n", "is truncated"},
        {"heap_v2/1\r@ 0x1\r  t*: 1: 8 [0: 0]\rMAPPED_LIBRARIES:\r", "line 1 ends in CR alone"},
        {HEAD "# class A\r1: 5 [0: 0] @ 0x1\n" TAIL, "line 3 ends in CR alone"},
        {"\x1f\x8b\rz", "compressed with gzip"},
        {REPORT "\"totals\": {\"in_use\": \"12\"}}", "totals.in_use is not a number"},
        {REPORT "\"process\": {\"resident\": -1}}", "process.resident is negative"},
        {REPORT "\"objects\": [{}, {\"count\": null}]}", "objects[1].count is not a number"},
        {REPORT "\"classes\": [3]}", "classes[0] is not an object"},
        {REPORT "\"map\": {}}", "map is not a list"},
        {"{\"format\": \"binned-memory-report\", \"version\": \"1\"}", "version is not a number"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct snapshot snapshot;
        const char *text = cases[i][0];
        expect_text(bytes_read(text, strlen(text), &snapshot, *text == '{'), cases[i][1]);
        snapshot_free(&snapshot);
    }
}

static const char *const SAMPLES[] = {FIXTURES "/v1.heap", FIXTURES "/v1.heap.json",
                                      FIXTURES "/jemalloc.heap"};

Test(reader, notices_a_cut_at_any_byte) {
    static struct sample sample;
    for (int json = 0; json < 2; json++) {
        sample_load(&sample, SAMPLES[json]);
        // JSON that is cut within a word may also be called damaged.
        for (size_t size = strlen("heap"); size < sample.size - 1; size += json ? 7 : 1) {
            struct snapshot snapshot;
            const char *problem = bytes_read(sample.bytes, size, &snapshot, json);
            cr_assert(strstr(problem, "truncated") || (json && *problem), "%zu: %s", size, problem);
            snapshot_free(&snapshot);
        }
    }
}

static void sample_mutate(struct sample *sample, uint64_t *random) {
    static const char *const pieces[] = {"0",
                                         "9999999999",
                                         "18446744073709551615",
                                         "ffffffffffff",
                                         "-1",
                                         "1e308",
                                         "\n",
                                         " ",
                                         "#",
                                         "@",
                                         "<script>",
                                         "\033[2J",
                                         "\xff",
                                         "\n# class <script>\n",
                                         "\n@\n",
                                         "\n0: 0 [0: 0] @\n",
                                         "\n1: 0 [0: 0] @ 0\n",
                                         "\nMAPPED_LIBRARIES:\n",
                                         "\n# module 0 0 ffffffffffffffff - /\n"};
    size_t at = random_below(random, sample->size);
    const char *piece = pieces[random_below(random, COUNT_OF(pieces))];
    size_t removed = random_below(random, 2) ? random_below(random, 20) : 0;
    removed = removed < sample->size - at ? removed : 0;
    if (random_below(random, 4) == 0) {
        sample->bytes[at] = (char)random_next(random);
        return;
    }
    size_t length = strlen(piece);
    memmove(sample->bytes + at + length, sample->bytes + at + removed, sample->size - at - removed);
    memcpy(sample->bytes + at, piece, length);
    sample->size += length - removed;
}

// The page, and then the text. The caller frees it.
static char *snapshot_render(struct snapshot *snapshot, bool against_itself) {
    char *notes = NULL, *output = NULL;
    size_t size = 0;
    struct symbols symbols = {.notes = text_open(&notes, &size)};
    snapshot_resolve(snapshot, &symbols, NULL);
    fclose(symbols.notes);
    struct findings findings =
        findings_gather(&(struct inquiry){snapshot, against_itself ? snapshot : NULL, 3, 2, true});
    FILE *stream = text_open(&output, &size);
    findings_write_page(&findings, &snapshot->memory, notes, stream);
    findings_write_text(&findings, stream);
    fclose(stream);
    findings_free(&findings);
    symbols_free(&symbols);
    free(notes);
    return output;
}

Test(reader, survives_mutations_and_keeps_their_text_inert) {
    static struct sample original, sample;
    uint64_t random = 7;
    for (size_t i = 0; i < COUNT_OF(SAMPLES); i++) {
        sample_load(&original, SAMPLES[i]);
        size_t accepted = 0;
        for (int round = 0; round < FUZZ_ROUNDS; round++) {
            sample = original;
            for (uint64_t count = 1 + random_below(&random, 3); count; count--) {
                sample_mutate(&sample, &random);
            }
            struct snapshot snapshot;
            if (!*bytes_read(sample.bytes, sample.size, &snapshot, *original.bytes == '{')) {
                char *output = snapshot_render(&snapshot, round % 4 == 0);
                const char *script = strstr(output, "<script");
                cr_assert(!script || script > strstr(output, "</html>"), "round %d", round);
                cr_assert(!strpbrk(output, "\033\xff") && !strstr(output, "nan "), "round %d",
                          round);
                free(output);
                accepted++;
            }
            snapshot_free(&snapshot);
        }
        cr_expect(accepted > FUZZ_ROUNDS / 20 && accepted < FUZZ_ROUNDS, "%zu", accepted);
    }
}

static char *map_render(const char *runs) {
    char *text = text_format(REPORT "\"map\": [%s]}", runs);
    struct snapshot snapshot;
    cr_assert_str_empty(bytes_read(text, strlen(text), &snapshot, true));
    char *output = snapshot_render(&snapshot, false);
    snapshot_free(&snapshot);
    free(text);
    return output;
}

static size_t occurrences(const char *text, const char *part) {
    size_t count = 0, length = strlen(part);
    for (; *text; text++) {
        count += *text == *part && strncmp(text, part, length) == 0;
    }
    return count;
}

#define RUN(address, units, kind, used, resident)                                     \
    "{\"address\": \"" #address "\", \"units\": " #units ", \"kind\": \"" kind "\", " \
    "\"block_size\": 48, \"used\": " #used ", \"resident\": " #resident "}"

Test(map, shades_each_pool_by_how_full_it_is) {
    char *page = map_render(RUN(0x3f0000, 3, "pool", 480, 32768) "," RUN(
        0x420000, 1, "pool", 65520, 65536) "," RUN(0x7f0000000000, 2, "free", 0, 0));
    cr_expect_eq(occurrences(page, "<g class=\"pool0\""), 3);
    cr_expect_eq(occurrences(page, "<g class=\"free\""), 2);
    cr_expect_eq(occurrences(page, "<text "), 3, "the empty rows in between are left out");
    expect_text(page, "\"pool4\"><title>0x420000: pool of 48-byte blocks, 64.0 KiB in use");
    expect_text(page, "<rect x=\"100\" y=\"23\" width=\"15\" height=\"8\"/>"); // half is resident
    free(page);
}

Test(map, merges_the_squares_of_a_huge_heap) {
    char *page = map_render(RUN(0x10000000000, 9000000, "blocks", 65536, 65536));
    expect_text(page, "Each square is 32.0 MiB");
    cr_expect_eq(occurrences(page, "<g "), (9000000 + 511) / 512);
    free(page);
}
