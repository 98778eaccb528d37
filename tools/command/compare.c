// binned compare: reads the options, has the engine measure, and writes the reports.
#include "commands.h"
#include "flags.h"
#include "lineup.h"
#include "tools/common/output.h"
#include "tools/common/support.h"
#include "tools/report/report.h"

#include <errno.h>
#include <fcntl.h>
#include <paths.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { RUNS_DEFAULT = 5, RUNS_LIMIT = 10000 };

enum {
    FLAG_RUNS,
    FLAG_WITH,
    FLAG_ENV,
    FLAG_ONLY,
    FLAG_BASELINE,
    FLAG_JSON,
    FLAG_HTML,
    FLAG_INPUT,
    FLAG_OUTPUT,
    FLAG_STATUS,
    FLAG_TIMEOUT,
    FLAG_SKIP_LIVE,
    FLAG_PREPARE,
    FLAG_READY,
    FLAG_LOAD,
    FLAG_COUNT
};

static const struct flag flags[FLAG_COUNT] = {
    [FLAG_RUNS] = {"runs", "N", "timed runs on each allocator (default: 5)"},
    [FLAG_WITH] = {"with", "NAME=LIB.so", "also run on this library, or on a copy of an allocator"},
    [FLAG_ENV] = {"env", "NAME:VAR=VALUE", "set a variable for one allocator alone"},
    [FLAG_ONLY] = {"only", "NAME,...", "run on these allocators and no others"},
    [FLAG_BASELINE] = {"baseline", "NAME", "give ratios to this allocator (default: jemalloc)"},
    [FLAG_JSON] = {"json", "FILE", "write every figure as JSON; - is standard output"},
    [FLAG_HTML] = {"html", "FILE", "write one page with the table and a plot"},
    [FLAG_INPUT] = {"input", "FILE", "feed this to each run; - is standard input"},
    [FLAG_OUTPUT] = {"output", "FILE", "keep the standard output of the last run"},
    [FLAG_STATUS] = {"status", "N", "the exit status of a good run (default: 0)"},
    [FLAG_TIMEOUT] = {"timeout", "TIME", "fail a step that takes longer, as in 30s or 5m"},
    [FLAG_SKIP_LIVE] = {"skip-live", NULL, "leave out the run that counts live bytes"},
    [FLAG_PREPARE] = {"prepare", "COMMAND", "run this before each run"},
    [FLAG_READY] = {"ready", "COMMAND", "for a server: repeat this until it succeeds"},
    [FLAG_LOAD] = {"load", "COMMAND", "for a server: then time this, and stop the server"},
};

struct request {
    const char *values[FLAG_COUNT]; // the last one given for each flag; or NULL
    struct lineup lineup;
    const char **variables; // from --env, held back until every --with is known
    size_t variable_count;
};

static void flag_accept(size_t index, const char *value, void *context) {
    struct request *request = context;
    request->values[index] = flag_value(&flags[index], value);
    if (index == FLAG_WITH) {
        lineup_add(&request->lineup, value);
    } else if (index == FLAG_ENV) {
        request->variables[request->variable_count++] = value;
    }
}

// A pipe can be read only once, so its contents go to a file that each run can open anew.
static const char *input_prepare(const char *path, bool made_by_prepare) {
    static char copy_path[sizeof "/proc/self/fd/2147483647"];
    struct stat status;
    bool standard = strcmp(path, "-") == 0;
    if (!standard && (stat(path, &status) == 0 ? S_ISREG(status.st_mode) || S_ISCHR(status.st_mode)
                                               : made_by_prepare)) {
        return path;
    }
    FILE *source = standard ? stdin : fopen(path, "re");
    FILE *copy = source ? tmpfile() : NULL;
    char buffer[BUFSIZ];
    for (size_t length = 0; copy && (length = fread(buffer, 1, sizeof buffer, source));) {
        fwrite(buffer, 1, length, copy);
    }
    if (!copy || ferror(source) || fflush(copy) != 0 || ferror(copy)) {
        fail("cannot read %s: %s", path, strerror(errno));
    }
    fcntl(fileno(copy), F_SETFD, FD_CLOEXEC);
    snprintf(copy_path, sizeof copy_path, "/proc/self/fd/%d", fileno(copy));
    return copy_path;
}

// Before the runs, which may take hours, and without touching what the file holds.
static void destination_check(const struct request *request, size_t flag) {
    const char *path = request->values[flag];
    for (size_t other = FLAG_JSON; other <= FLAG_OUTPUT; other++) {
        const char *other_path = request->values[other];
        if (other != flag && other_path && paths_same_file(path, other_path) &&
            !(other == FLAG_INPUT && strcmp(path, "-") == 0)) {
            fail("--%s and --%s both name %s", flags[flag].name, flags[other].name, path);
        }
    }
    if (flag == FLAG_OUTPUT && output_is_standard(path)) {
        fail("--output takes a file, not -");
    }
    output_check(path);
}

// Returns the baseline's place in the lineup.
static size_t lineup_settle(struct request *request) {
    struct lineup *lineup = &request->lineup;
    for (size_t i = 0; i < request->variable_count; i++) {
        lineup_set_variable(lineup, request->variables[i]);
    }
    const char *baseline = request->values[FLAG_BASELINE];
    const char *only = request->values[FLAG_ONLY];
    if (!only) {
        lineup_require(lineup, "binned");
        return lineup_require(lineup, baseline ? baseline : "jemalloc");
    }
    char *names = text_format("%s,%s", only, baseline ? baseline : "");
    lineup_keep(lineup, names);
    free(names);
    size_t index = lineup_find(lineup, baseline ? baseline : "jemalloc");
    return index < lineup->count ? index : lineup->count - 1;
}

static struct comparison comparison_describe(const struct request *request, char **arguments) {
    const char *const *values = request->values;
    if (!values[FLAG_LOAD] != !values[FLAG_READY]) {
        fail("a server needs both --ready, which tells when it is up, and --load, which is timed");
    }
    for (size_t flag = FLAG_JSON; flag <= FLAG_OUTPUT; flag++) {
        if (flag != FLAG_INPUT && values[flag]) {
            destination_check(request, flag);
        }
    }
    return (struct comparison){
        .arguments = (const char *const *)arguments,
        .allocators = request->lineup.allocators,
        .allocator_count = request->lineup.count,
        .runs = (size_t)flag_number("runs", values[FLAG_RUNS], 1, RUNS_LIMIT, RUNS_DEFAULT),
        .expected_status = (int)flag_number("status", values[FLAG_STATUS], 0, STATUS_LIMIT, 0),
        .timeout = values[FLAG_TIMEOUT] ? flag_seconds("timeout", values[FLAG_TIMEOUT]) : 0,
        .skip_live = values[FLAG_SKIP_LIVE] != NULL,
        .input =
            values[FLAG_INPUT] ? input_prepare(values[FLAG_INPUT], values[FLAG_PREPARE]) : NULL,
        .output = values[FLAG_OUTPUT],
        .prepare = values[FLAG_PREPARE],
        .ready = values[FLAG_READY],
        .load = values[FLAG_LOAD],
    };
}

static bool report_save(const struct report *report, const char *path,
                        void (*writer)(const struct report *, FILE *)) {
    if (!path) {
        return true;
    }
    FILE *file = output_open(path);
    if (file) {
        writer(report, file);
    }
    return output_close(file, path);
}

// Otherwise a file of ours could take such a number, and be lost when the program's are set up.
static void standard_descriptors_fill(void) {
    int file = 0;
    do {
        file = open(_PATH_DEVNULL, O_RDWR);
    } while (file >= 0 && file <= STDERR_FILENO);
    close(file);
}

int compare_main(int count, char **words) {
    static const struct syntax syntax = {
        .about = "Runs the program on Binned, glibc and jemalloc, and on mimalloc and tcmalloc "
                 "where they are\ninstalled, in turns. Reports time and memory, child processes "
                 "included.",
        .notes = "--with and --env may be repeated. To add jemalloc as tuned:\n  --with "
                 "tuned=jemalloc --env tuned:MALLOC_CONF=dirty_decay_ms:0",
        .flags = flags,
        .flag_count = FLAG_COUNT,
        .accept = flag_accept,
    };
    static struct request request;
    standard_descriptors_fill();
    request.variables = array_new((size_t)count, sizeof *request.variables);
    lineup_start(&request.lineup);
    char **arguments = flags_parse(&syntax, count, words, &request);
    size_t baseline = lineup_settle(&request);
    struct comparison comparison = comparison_describe(&request, arguments);

    struct result *results = comparison_run(&comparison);
    if (!results) {
        return EXIT_FAILURE;
    }
    struct report report = {.comparison = &comparison, .results = results, .baseline = baseline};
    const char *json = request.values[FLAG_JSON];
    const char *html = request.values[FLAG_HTML];
    bool good = report_save(&report, json, json_write);
    good &= report_save(&report, html, html_write);
    table_write(&report, output_is_standard(json) || output_is_standard(html) ? stderr : stdout);
    results_free(results, comparison.allocator_count);
    return good ? EXIT_SUCCESS : STATUS_OWN_FAILURE;
}
