// binned report: reads a profile, or two, and writes the findings.
#include "commands.h"
#include "flags.h"
#include "tools/common/output.h"
#include "tools/profile/files.h"
#include "tools/profile/findings.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { TOP_OF_TEXT = 10, TOP_OF_PAGE = 50, STACKS_SHOWN = 5 };
enum { FLAG_BASE, FLAG_HTML, FLAG_TOP, FLAG_STACKS, FLAG_SKIP, FLAG_BINARIES, FLAG_COUNT };

static const struct flag flags[FLAG_COUNT] = {
    [FLAG_BASE] = {"base", "OLD", "show what grew since this profile"},
    [FLAG_HTML] = {"html", "FILE", "write one page, with a map of the heap; - is standard output"},
    [FLAG_TOP] = {"top", "N", "rows in each list; 0 for all (default: 10, and 50 in the page)"},
    [FLAG_STACKS] = {"stacks", NULL, "show the heaviest stacks beneath each call site"},
    [FLAG_SKIP] = {"skip", "PATTERN", "charge the callers of this function, file or library"},
    [FLAG_BINARIES] = {"binaries", "FOLDER", "look here first for programs and libraries"},
};

struct request {
    const char *values[FLAG_COUNT];
    const char **skipped; // ends in NULL
    size_t skipped_count;
};

static void flag_accept(size_t index, const char *value, void *context) {
    struct request *request = context;
    request->values[index] = flag_value(&flags[index], value);
    if (index == FLAG_SKIP) {
        request->skipped[request->skipped_count++] = value;
    }
}

// As in `binned report --html FILE OTHER`, where FILE was meant to be read.
static void page_check(const char *page, const char *input, const char *base) {
    if (file_is_snapshot(page) ||
        (!output_is_standard(page) &&
         (paths_same_file(page, input) || (base && paths_same_file(page, base))))) {
        fail("--html would replace %s, which is a profile or a memory report", page);
    }
    output_check(page);
}

static void request_check(const struct request *request, char **words, size_t operands) {
    if (operands != 1) {
        fail("name one profile: binned report [--base OLD] [--html PAGE] FILE");
    }
    if (request->values[FLAG_HTML]) {
        page_check(request->values[FLAG_HTML], words[1], request->values[FLAG_BASE]);
    }
    const char *folder = request->values[FLAG_BINARIES];
    struct stat status;
    errno = ENOTDIR;
    if (folder && (stat(folder, &status) != 0 || !S_ISDIR(status.st_mode))) {
        fail("cannot look for binaries in %s: %s", folder, strerror(errno));
    }
}

static struct snapshot snapshot_prepare(const char *path, const struct request *request,
                                        struct symbols *symbols) {
    struct snapshot snapshot = snapshot_load(path);
    snapshot_add_memory(&snapshot, path, symbols->notes);
    snapshot_resolve(&snapshot, symbols, request->skipped);
    return snapshot;
}

static void pair_check(const struct snapshot *base, const struct snapshot *snapshot, FILE *notes) {
    if (base->has_profile != snapshot->has_profile) {
        fail("--base compares two profiles, or two memory reports, but not one of each");
    }
    const struct profile *old = &base->profile, *new = &snapshot->profile;
    if (new->time && old->time > new->time) {
        text_line_write(notes, "the base is the later of the two, so growth shows as a fall");
    }
    if (!old->rate != !new->rate) {
        text_line_write(notes, "only one of the two was sampled, so small changes mean nothing");
    }
}

static bool findings_deliver(const struct inquiry *inquiry, const char *page, const char *notes) {
    struct findings findings = findings_gather(inquiry);
    bool good = true;
    if (page) {
        FILE *file = output_open(page);
        if (file) {
            findings_write_page(&findings, &inquiry->snapshot->memory, notes, file);
        }
        good = output_close(file, page);
    } else {
        findings_write_text(&findings, stdout);
    }
    findings_free(&findings);
    return good;
}

int report_main(int count, char **words) {
    static const struct syntax syntax = {
        .operands = "FILE",
        .about =
            "Lists a profile's call sites by live bytes, and by the free memory that they pin.",
        .notes = "FILE may also be a profile of jemalloc's, a memory report in JSON, or - for "
                 "standard input.\n--skip takes a shell pattern, as in --skip 'x*alloc', and may "
                 "be repeated.",
        .flags = flags,
        .flag_count = FLAG_COUNT,
        .accept = flag_accept,
    };
    static struct request request;
    request.skipped = array_new((size_t)count, sizeof *request.skipped);
    request_check(&request, words, flags_parse_operands(&syntax, count, words, &request));
    const char *page = request.values[FLAG_HTML], *base_path = request.values[FLAG_BASE];
    long top =
        flag_number("top", request.values[FLAG_TOP], 0, INT_MAX, page ? TOP_OF_PAGE : TOP_OF_TEXT);

    char *notes = NULL;
    size_t notes_size = 0;
    struct symbols symbols = {request.values[FLAG_BINARIES], text_open(&notes, &notes_size), NULL};
    struct snapshot snapshot = snapshot_prepare(words[1], &request, &symbols), base = {0};
    if (base_path) {
        base = snapshot_prepare(base_path, &request, &symbols);
        pair_check(&base, &snapshot, symbols.notes);
    }
    fclose(symbols.notes);
    lines_complain(notes);

    struct inquiry inquiry = {.snapshot = &snapshot,
                              .base = base_path ? &base : NULL,
                              .top = top ? (size_t)top : SIZE_MAX,
                              .stacks = page || request.values[FLAG_STACKS] ? STACKS_SHOWN : 0,
                              .with_memory = page || !snapshot.has_profile};
    bool good = findings_deliver(&inquiry, page, notes);
    snapshot_free(&base);
    snapshot_free(&snapshot);
    symbols_free(&symbols);
    free(notes);
    return good ? EXIT_SUCCESS : STATUS_OWN_FAILURE;
}
