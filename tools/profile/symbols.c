#include "symbols.h"

#include "binary.h"
#include "tools/common/support.h"
#include "tools/common/text.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <limits.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

// Each list ends in NULL.
static const char *const ALLOCATOR_ENTRIES[] = {
    "?(__libc_|bnd_)@(malloc|calloc|realloc|aligned_alloc|?(posix_)memalign|?(p)valloc)",
    "operator new?(\\[\\])", NULL};
static const char *const RUNTIME_FUNCTIONS[] = {"_start",  "bnd_*",    "bnd::*",    "__rust_*",
                                                "__rdl_*", "alloc::*", "<alloc::*", NULL};
static const char *const RUNTIME_FILES[] = {"/usr/include/*", "*/include/c++/*",
                                            "*include/binned/*", "/rustc/*", NULL};
static const char *const RUNTIME_LIBRARIES[] = {"lib@(c|m|dl|pthread|stdc++|c++|c++abi|gcc_s).so*",
                                                "ld-linux*", "lib@(binned|jemalloc|tcmalloc)*.so*",
                                                NULL};

// A binary as a profile names it. One with an empty path stands for the addresses outside any.
struct source {
    char *path;
    char *build_id; // empty if unknown
    char *name;     // without the folder
    bool is_runtime;
    struct binary *binary; // NULL if it is missing, or another build
    void *places;          // a tree of the addresses that have been looked up
};

struct place {
    uint64_t address;
    struct caller *callers; // several, where calls were inlined
    size_t count;
};

static bool text_matches(const char *text, const char *const *patterns) {
    for (; text && patterns && *patterns; patterns++) {
        if (fnmatch(*patterns, text, FNM_EXTMATCH) == 0 || strcmp(*patterns, text) == 0) {
            return true;
        }
    }
    return false;
}

// A C++ function goes by its name with the parameters and without.
static bool function_matches(const char *function, const char *const *patterns) {
    if (!function || !patterns) {
        return false;
    }
    const char *parameters = strrchr(function, '(');
    char *bare = text_format("%.*s", parameters ? (int)(parameters - function) : INT_MAX, function);
    bool matches = text_matches(bare, patterns) || (parameters && text_matches(function, patterns));
    free(bare);
    return matches;
}

bool caller_matches(const struct caller *caller, const char *const *patterns) {
    return function_matches(caller->function, patterns) ||
           text_matches(caller->library, patterns) || text_matches(caller->file, patterns) ||
           (caller->file && text_matches(basename(caller->file), patterns));
}

// Returns why the file at `path` will not do, for the caller to free; or NULL.
static char *source_try(struct source *source, const char *path) {
    const char *reason = NULL;
    source->binary = binary_open(path, &reason);
    if (!source->binary) {
        return text_format("cannot be read (%s)", reason);
    }
    const char *build_id = binary_build_id(source->binary);
    if (!*source->build_id || strcasecmp(build_id, source->build_id) == 0) {
        return NULL;
    }
    char *problem = text_format("has been rebuilt (its build ID is %.12s, and was %.12s)",
                                *build_id ? build_id : "gone", source->build_id);
    binary_close(source->binary);
    source->binary = NULL;
    return problem;
}

static void source_open(const struct symbols *symbols, struct source *source, time_t written) {
    const char *tails[] = {source->path, basename(source->path)};
    for (size_t i = 0; symbols->folder && !source->binary && i < COUNT_OF(tails); i++) {
        char *path = text_format("%s/%s", symbols->folder, tails[i]);
        free(source_try(source, path));
        free(path);
    }
    char *problem = source->binary ? NULL : source_try(source, source->path);
    struct stat status;
    if (!problem && !*source->build_id && !symbols->folder && written &&
        stat(source->path, &status) == 0 && status.st_mtime > written) {
        problem = text_format("may have been rebuilt (it is newer than the profile, which has no "
                              "build ID for it)");
        binary_close(source->binary);
        source->binary = NULL;
    }
    if (problem) {
        text_line_write(symbols->notes, "%s %s, so its frames are addresses", source->path,
                        problem);
    } else if (!binary_has_lines(source->binary) && !source->is_runtime) {
        text_line_write(symbols->notes,
                        "%s has no debug information (-g), so its frames have no lines",
                        source->path);
    }
    free(problem);
}

static int source_compare(const void *left, const void *right) {
    const struct source *a = left, *b = right;
    int order = strcmp(a->path, b->path);
    return order ? order : strcmp(a->build_id, b->build_id);
}

static struct source *source_find(struct symbols *symbols, const struct module *module,
                                  time_t written) {
    struct source key = {.path = module ? module->path : "",
                         .build_id = module && module->build_id ? module->build_id : ""};
    struct source **known = tfind(&key, &symbols->sources, source_compare);
    if (known) {
        return *known;
    }
    struct source *source = array_new(1, sizeof *source);
    source->path = text_format("%s", key.path);
    source->build_id = text_format("%s", key.build_id);
    source->name = module ? text_printable(basename(key.path)) : NULL;
    source->is_runtime = text_matches(source->name, RUNTIME_LIBRARIES);
    if (module) {
        source_open(symbols, source, written);
    }
    tsearch(source, &symbols->sources, source_compare);
    return source;
}

// Relative to the working folder, if it lies there.
static const char *file_shortened(const char *file) {
    static char folder[PATH_MAX];
    size_t length = *folder || getcwd(folder, sizeof folder) ? strlen(folder) : 0;
    bool inside = length > 1 && text_starts_with(file, folder) && file[length] == '/';
    file += inside ? length + 1 : 0;
    return text_starts_with(file, "./") ? file + strlen("./") : file;
}

// Takes over the frame's strings.
static struct caller caller_new(const struct source *source, uint64_t address, struct frame frame) {
    struct caller caller = {frame.function, frame.file, source->name, .inlined = frame.inlined};
    const char *name = frame.function ? frame.function : "";
    if (frame.file) {
        caller.text = text_format("%s%s%s:%d", name, *name ? " at " : "",
                                  file_shortened(frame.file), frame.line);
    } else {
        caller.text =
            text_format("%s%s%s%s0x%" PRIx64, name, *name ? " in " : "",
                        source->name ? source->name : "", source->name ? "+" : "", address);
    }
    if (function_matches(frame.function, ALLOCATOR_ENTRIES)) {
        caller.role = ROLE_ALLOCATOR;
    } else if (source->is_runtime || frame.standard || text_matches(frame.file, RUNTIME_FILES) ||
               text_matches(frame.function, RUNTIME_FUNCTIONS)) {
        caller.role = ROLE_RUNTIME;
    }
    return caller;
}

static int place_compare(const void *left, const void *right) {
    const struct place *a = left, *b = right;
    return ORDER_OF(a->address, b->address);
}

static const struct place *place_find(struct source *source, uint64_t address) {
    struct place **known =
        tfind(&(struct place){.address = address}, &source->places, place_compare);
    if (known) {
        return *known;
    }
    struct place *place = array_new(1, sizeof *place);
    *place = (struct place){.address = address, .count = 1};
    // A return address may belong to the next line, or the next function; the byte before does not.
    struct frame *frames = source->binary
                               ? binary_frames(source->binary, address - 1, &place->count)
                               : array_new(1, sizeof *frames);
    place->callers = array_new(place->count, sizeof *place->callers);
    for (size_t i = 0; i < place->count; i++) {
        place->callers[i] = caller_new(source, address, frames[i]);
    }
    free(frames);
    tsearch(place, &source->places, place_compare);
    return place;
}

// Linked statically, Binned's inner functions look like the program's, but for their files and the
// bnd_ function that called them. Returns the place of that function, or `start`.
static size_t trace_skip_inner(const struct trace *trace, size_t start) {
    static const char *const INNER_FILES[] = {"?(*/)@(allocator|objects|gc)/*", NULL};
    size_t entry = start;
    for (size_t i = start; i < trace->count; i++) {
        const struct caller *caller = trace->callers[i];
        if (caller->library != trace->callers[start]->library ||
            (caller->file && !text_matches(caller->file, INNER_FILES))) {
            break;
        }
        entry = caller->function && text_starts_with(caller->function, "bnd_") ? i : entry;
    }
    return entry;
}

// Drops the allocator's frames, and those of the runtime that only start the program or a thread.
static void trace_trim(struct trace *trace) {
    if (!trace->count) {
        return;
    }
    size_t start = 0, end = trace->count;
    for (size_t i = 0; i + 1 < trace->count; i++) {
        start = trace->callers[i]->role == ROLE_ALLOCATOR ? i + 1 : start;
    }
    start = trace_skip_inner(trace, start);
    for (size_t i = start; i < trace->count; i++) {
        end = trace->callers[i]->role == ROLE_PROGRAM ? i + 1 : end;
    }
    trace->count = end - start;
    for (size_t i = 0; i < trace->count; i++) {
        trace->callers[i] = trace->callers[start + i];
    }
}

struct trace symbols_trace(struct symbols *symbols, const struct profile *profile, time_t written,
                           const struct record *record) {
    struct trace trace = {0};
    const char *function = NULL;
    // Address 0 stands for an unknown stack. Stopping at main mostly spares reading the C library's
    // debug information.
    for (size_t i = 0;
         i < record->depth && record->stack[i] && !(function && strcmp(function, "main") == 0);
         i++) {
        const struct module *module = profile_module(profile, record->stack[i] - 1);
        struct source *source = source_find(symbols, module, written);
        uint64_t address = record->stack[i] - (module ? module->bias : 0);
        if (source->binary && module && module->by_offset) {
            address = binary_address(source->binary, address - 1) + 1;
        }
        const struct place *place = place_find(source, address);
        for (size_t k = 0; k < place->count; k++) {
            // NOLINTNEXTLINE(bugprone-sizeof-expression): the elements are pointers
            ARRAY_APPEND(trace.callers, trace.count, &place->callers[k]);
            function = place->callers[k].function;
        }
    }
    trace_trim(&trace);
    return trace;
}

static void place_free(void *node) {
    struct place *place = node;
    for (size_t i = 0; i < place->count; i++) {
        free(place->callers[i].function);
        free(place->callers[i].file);
        free(place->callers[i].text);
    }
    free(place->callers);
    free(place);
}

static void source_free(void *node) {
    struct source *source = node;
    tdestroy(source->places, place_free);
    binary_close(source->binary);
    free(source->path);
    free(source->build_id);
    free(source->name);
    free(source);
}

void symbols_free(struct symbols *symbols) {
    tdestroy(symbols->sources, source_free);
    symbols->sources = NULL;
}
