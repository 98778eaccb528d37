// binned profile: runs the program with the library's profiler on, and says what was written.
#include "commands.h"
#include "flags.h"
#include "launch.h"
#include "tools/common/support.h"
#include "tools/profile/files.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define OUTPUT_DEFAULT "binned.heap"

enum {
    FLAG_OUTPUT,
    FLAG_RATE,
    FLAG_EXACT,
    FLAG_PEAK,
    FLAG_INTERVAL,
    FLAG_SIGNAL,
    FLAG_CONTROL,
    FLAG_COUNT
};

static const struct flag flags[FLAG_COUNT] = {
    [FLAG_OUTPUT] = {"output", "FILE", "where the profile goes (default: " OUTPUT_DEFAULT ")"},
    [FLAG_RATE] = {"rate", "SIZE", "the mean bytes between samples (default: 256K)"},
    [FLAG_EXACT] = {"exact", NULL, "record every block"},
    [FLAG_PEAK] = {"peak", NULL, "also keep the heap at its biggest, as FILE.peak"},
    [FLAG_INTERVAL] = {"interval", "TIME", "also write FILE.snap-0001 and on, as in 30s or 5m"},
    [FLAG_SIGNAL] = {"signal", "NAME", "also write the next of those on this signal, as in USR2"},
    [FLAG_CONTROL] = {"control", NULL, "take commands from binned stat"},
};

static const char *const options[FLAG_COUNT] = {
    [FLAG_RATE] = "profile_rate",     [FLAG_EXACT] = "profile_exact",
    [FLAG_PEAK] = "profile_peak",     [FLAG_INTERVAL] = "profile_interval",
    [FLAG_SIGNAL] = "profile_signal", [FLAG_CONTROL] = "control",
};

static const char *values[FLAG_COUNT];

static void flag_accept(size_t index, const char *value, void *context) {
    (void)context;
    values[index] = flag_value(&flags[index], value);
    if (options[index]) {
        option_export(flags[index].name, options[index], value);
    }
}

// Files of two runs side by side would be taken for those of one.
static void run_prepare(const char *path) {
    files_remove(path);
    if (values[FLAG_SIGNAL] || values[FLAG_CONTROL]) {
        complain("profiling process %d", getpid());
    }
}

// Returns whether the profile at exit is among them.
static bool files_announce(const char *path, const char *shown) {
    struct files files = files_list(path);
    bool at_exit = files.count && strcmp(files.paths[0], path) == 0;
    if (at_exit) {
        complain("wrote %s; read it with binned report", shown);
    }
    size_t others = files.count - at_exit;
    if (others) {
        const char *first = files.paths[at_exit] + strlen(path);
        const char *last = files.paths[files.count - 1] + strlen(path);
        if (others == 1) {
            complain("wrote %s%s", shown, first);
        } else {
            complain("wrote %zu profiles from %s%s to %s%s", others, shown, first, shown, last);
        }
    }
    files_free(&files);
    return at_exit;
}

int profile_main(int count, char **words) {
    static const struct syntax syntax = {
        .about = "Runs the program on Binned, samples its allocations, and writes the live heap at "
                 "exit to FILE.",
        .notes = "Each process that it starts writes FILE.PID. Each profile comes with a memory "
                 "report, as\n.json and .txt. The profiles of an earlier run to the same FILE are "
                 "removed.",
        .flags = flags,
        .flag_count = FLAG_COUNT,
        .accept = flag_accept,
    };
    char **arguments = flags_parse(&syntax, count, words, NULL);
    if (values[FLAG_EXACT] && values[FLAG_RATE]) {
        fail("--exact records every block, so it takes no --rate");
    }
    const char *shown = values[FLAG_OUTPUT] ? values[FLAG_OUTPUT] : OUTPUT_DEFAULT;
    char *path = files_claim(shown);
    struct ending ending = program_profile(arguments, path, run_prepare);
    bool written = files_announce(path, shown);
    if (!written) {
        ending_explain(ending, arguments[0]);
    }
    free(path);
    return written || ending.status ? ending.status : STATUS_OWN_FAILURE;
}
