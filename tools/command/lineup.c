#include "lineup.h"

#include "tools/common/library.h"
#include "tools/common/support.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

static const struct {
    const char *name;
    const char *advice; // if it is missing
} known[] = {
    {"binned", "its library, " SHIM_FILE ", is built and installed with this command"},
    {"glibc", ""},
    {"jemalloc", "install it (Debian: libjemalloc2), give its place with --with jemalloc=LIB.so, "
                 "or go without it: --only binned,glibc"},
    {"mimalloc", "install it (Debian: libmimalloc-dev), or use --with mimalloc=LIB.so"},
    {"tcmalloc", "install it (Debian: libtcmalloc-minimal4), or use --with tcmalloc=LIB.so"},
};

void lineup_start(struct lineup *lineup) {
    lineup->count = 0;
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        lineup->count += allocator_find(known[i].name, &lineup->allocators[lineup->count]);
    }
}

size_t lineup_find(const struct lineup *lineup, const char *name) {
    size_t index = 0;
    while (index < lineup->count && strcasecmp(lineup->allocators[index].name, name) != 0) {
        index++;
    }
    return index;
}

size_t lineup_require(const struct lineup *lineup, const char *name) {
    size_t index = lineup_find(lineup, name);
    if (index < lineup->count) {
        return index;
    }
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        if (strcasecmp(known[i].name, name) == 0) {
            fail("cannot find %s; %s", known[i].name, known[i].advice);
        }
    }
    fail("there is no allocator '%s'; add it with --with %s=LIB.so", name, name);
}

static char *text_trim(const char *start, size_t length) {
    while (length && isspace((unsigned char)*start)) {
        start++, length--;
    }
    while (length && isspace((unsigned char)start[length - 1])) {
        length--;
    }
    return text_format("%.*s", (int)length, start);
}

// A shell leaves the ~ in NAME=~/lib.so alone.
static const char *library_locate(const struct lineup *lineup, const char *text) {
    size_t same = lineup_find(lineup, text);
    if (same < lineup->count) {
        return lineup->allocators[same].library;
    }
    const char *home = getenv("HOME");
    bool at_home = home && text_starts_with(text, "~/");
    char *written = text_format("%s%s", at_home ? home : "", text + at_home);
    char *path = realpath(written, NULL);
    int error = errno;
    if (!path && !strchr(text, '/')) {
        path = library_find_installed(text);
    }
    if (!path) {
        fail("cannot find the library %s: %s", written, strerror(error));
    }
    free(written);
    return path;
}

void lineup_add(struct lineup *lineup, const char *with) {
    size_t length = strcspn(with, "=");
    char *name = text_trim(with, length);
    char *library = with[length] ? text_trim(with + length + 1, strlen(with + length + 1)) : NULL;
    if (!*name || strpbrk(name, ":,\n\t") || !library || !*library) {
        fail("--with takes NAME=LIB.so, with no colon or comma in NAME, not '%s'", with);
    }
    size_t index = lineup_find(lineup, name);
    if (index == LINEUP_LIMIT) {
        fail("at most %d allocators can be compared at once", LINEUP_LIMIT);
    }
    const char *path = library_locate(lineup, library);
    free(library);
    lineup->allocators[index] = (struct allocator){.name = name, .library = path};
    lineup->count += index == lineup->count;
}

void lineup_set_variable(struct lineup *lineup, const char *env) {
    size_t length = strcspn(env, ":=");
    const char *assignment = env[length] == ':' ? env + length + 1 : "";
    assignment += strspn(assignment, " ");
    if (*assignment == '=' || !strchr(assignment, '=')) {
        fail("--env takes NAME:VARIABLE=VALUE, as in jemalloc:MALLOC_CONF=dirty_decay_ms:0, not "
             "'%s'",
             env);
    }
    char *name = text_trim(env, length);
    struct allocator *allocator = &lineup->allocators[lineup_require(lineup, name)];
    free(name);
    size_t count = 0;
    while (allocator->environment && allocator->environment[count]) {
        count++;
    }
    const char **variables =
        array_resize((void *)allocator->environment, count + 2, sizeof *variables);
    variables[count] = assignment;
    variables[count + 1] = NULL;
    allocator->environment = variables;
}

void lineup_keep(struct lineup *lineup, const char *only) {
    struct lineup kept = {.count = 0};
    for (const char *cursor = only; *cursor; cursor += *cursor == ',') {
        size_t length = strcspn(cursor, ",");
        char *name = text_trim(cursor, length);
        if (*name && lineup_find(&kept, name) == kept.count) {
            size_t index = lineup_require(lineup, name);
            kept.allocators[kept.count++] = lineup->allocators[index];
        }
        free(name);
        cursor += length;
    }
    if (!kept.count) {
        fail("--only takes names with commas between them, as in binned,glibc");
    }
    *lineup = kept;
}
