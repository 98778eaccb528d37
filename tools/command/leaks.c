// binned leaks: runs the program with every block recorded, and lists those that are left.
#include "tools/profile/leaks.h"
#include "commands.h"
#include "flags.h"
#include "launch.h"
#include "tools/common/output.h"
#include "tools/profile/files.h"

#include <errno.h>
#include <fnmatch.h>
#include <ftw.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { STATUS_LEAKS = 23 }; // as LeakSanitizer has it
enum { FLAG_OUTPUT, FLAG_IGNORE, FLAG_ONLY, FLAG_STATUS, FLAG_COUNT };

static const struct flag flags[FLAG_COUNT] = {
    [FLAG_OUTPUT] = {"output", "FILE", "write the list here, not to standard error"},
    [FLAG_IGNORE] = {"ignore", "PATTERN",
                     "leave out stacks through this function, file or library"},
    [FLAG_ONLY] = {"only", "PATTERN", "check only the programs of this name, of all that run"},
    [FLAG_STATUS] = {"status", "N", "the exit status if there are leaks (default: 23)"},
};

struct request {
    const char *values[FLAG_COUNT];
    const char **ignored; // ends in NULL
    size_t ignored_count;
};

struct verdict {
    struct amounts leaked;
    size_t checked;  // processes
    bool has_first;  // the one that was started here wrote a profile
    bool incomplete; // some blocks could not be seen
};

static char *scratch_folder;
static char *scratch_path; // of the profiles in it
static pid_t scratch_owner;

static int entry_remove(const char *path, const struct stat *status, int type, struct FTW *place) {
    (void)status, (void)type, (void)place;
    remove(path);
    return 0;
}

static void scratch_remove(void) {
    if (getpid() == scratch_owner) {
        nftw(scratch_folder, entry_remove, 1, FTW_DEPTH | FTW_PHYS);
    }
}

static void scratch_make(void) {
    const char *parent = secure_getenv("TMPDIR");
    parent = parent && *parent ? parent : P_tmpdir;
    scratch_folder = text_format("%s/binned-leaks-XXXXXX", parent);
    if (!mkdtemp(scratch_folder)) {
        fail("cannot make a folder in %s: %s; set TMPDIR", parent, strerror(errno));
    }
    char *path = text_format("%s/heap", scratch_folder);
    scratch_path = files_claim(path);
    free(path);
    scratch_owner = getpid();
    atexit(scratch_remove);
}

static void flag_accept(size_t index, const char *value, void *context) {
    struct request *request = context;
    request->values[index] = flag_value(&flags[index], value);
    if (index == FLAG_IGNORE) {
        request->ignored[request->ignored_count++] = value;
    }
}

static bool snapshot_is_wanted(const struct profile *profile, const char *only) {
    return profile->reason && profile->program && strcmp(profile->reason, "exit") == 0 &&
           (!only || fnmatch(only, basename(profile->program), FNM_EXTMATCH) == 0);
}

static struct verdict processes_check(const struct request *request, FILE *stream) {
    struct verdict verdict = {0};
    char *notes = NULL;
    size_t notes_size = 0;
    struct symbols symbols = {.notes = text_open(&notes, &notes_size)};
    struct files files = files_list(scratch_path);
    for (size_t i = 0; i < files.count; i++) {
        struct snapshot snapshot = snapshot_load(files.paths[i]);
        if (snapshot_is_wanted(&snapshot.profile, request->values[FLAG_ONLY])) {
            snapshot_resolve(&snapshot, &symbols, NULL);
            struct amounts leaked = leaks_list(&snapshot, request->ignored, stream);
            verdict.leaked.blocks += leaked.blocks;
            verdict.leaked.bytes += leaked.bytes;
            verdict.checked++;
            verdict.has_first |= strcmp(files.paths[i], scratch_path) == 0;
            bool hidden = leaks_are_hidden(&snapshot);
            if (hidden) {
                text_line_write(symbols.notes,
                                "%s has a malloc of its own, so its blocks cannot be seen",
                                snapshot.profile.program);
            }
            verdict.incomplete |= hidden || snapshot.profile.lost;
        }
        snapshot_free(&snapshot);
    }
    files_free(&files);
    fclose(symbols.notes);
    symbols_free(&symbols);
    lines_complain(notes);
    free(notes);
    return verdict;
}

static void verdict_write(const struct verdict *verdict, FILE *stream) {
    if (verdict->leaked.blocks > 0) {
        fputs("Leaked: ", stream);
        leaks_amount_write(verdict->leaked, stream);
    } else {
        fputs(verdict->incomplete ? "The check for leaks is incomplete" : "No leaks", stream);
    }
    if (verdict->checked > 1) {
        fprintf(stream, " (%zu processes checked)", verdict->checked);
    }
    fputs(".\n", stream);
}

int leaks_main(int count, char **words) {
    static const struct syntax syntax = {
        .about = "Runs the program on Binned, and lists by stack every block that it, or a process "
                 "that it starts,\nhas not freed at exit. The C and C++ runtimes' own blocks are "
                 "left out.",
        .notes = "The exit status is the program's if that failed, 23 if there are leaks, and 125 "
                 "if the check\ncould not be made. Patterns are the shell's; --ignore may be "
                 "repeated.",
        .flags = flags,
        .flag_count = FLAG_COUNT,
        .accept = flag_accept,
    };
    static struct request request;
    request.ignored = array_new((size_t)count, sizeof *request.ignored);
    char **arguments = flags_parse(&syntax, count, words, &request);
    const char *output = request.values[FLAG_OUTPUT], *only = request.values[FLAG_ONLY];
    int status =
        (int)flag_number("status", request.values[FLAG_STATUS], 0, STATUS_LIMIT, STATUS_LEAKS);
    if (output) {
        output_check(output);
    }
    scratch_make();
    option_export("leaks", "profile_leaks", "on");
    struct ending ending = program_profile(arguments, scratch_path, NULL);

    FILE *file = output ? output_open(output) : NULL;
    struct verdict verdict = processes_check(&request, file ? file : stderr);
    if (only && !verdict.checked) {
        complain("no program named %s ran to its exit", only);
    } else if (!only && !verdict.has_first) {
        ending_explain(ending, arguments[0]);
        if (verdict.checked) {
            complain("to check only what it starts, give --only NAME");
        }
    }
    verdict.incomplete |= only ? !verdict.checked : !verdict.has_first;
    verdict_write(&verdict, file ? file : stderr);
    if (file && file != stdout) {
        verdict_write(&verdict, stderr);
    }
    verdict.incomplete |= output && !output_close(file, output);
    if (ending.status) {
        return ending.status;
    }
    if (verdict.leaked.blocks > 0 && status) {
        return status;
    }
    return verdict.incomplete ? STATUS_OWN_FAILURE : EXIT_SUCCESS;
}
