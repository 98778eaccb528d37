#include "library.h"

#include "support.h"

#include <inttypes.h>
#include <limits.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define OWN_PROGRAM "/proc/self/exe"
// The loader splits LD_PRELOAD at the first two, and expands names after the third.
#define UNPRELOADABLE " :$"

char *library_find_own(const char *file_name) {
    char folder[PATH_MAX];
    if (!realpath(OWN_PROGRAM, folder)) {
        return NULL;
    }
    *strrchr(folder, '/') = '\0';
    static const char *const places[] = {".", LIBDIR_FROM_BINDIR, (LIBDIR_FROM_BINDIR "/binned"),
                                         "../lib", ".."};
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        char *place = text_format("%s/%s", folder, places[i]);
        char real_place[PATH_MAX];
        // Only the folder is resolved: the soname outlives an upgrade, and its target does not.
        char *path = realpath(place, real_place) ? text_format("%s/%s", real_place, file_name) : 0;
        free(place);
        if (path && access(path, R_OK) == 0) {
            return path;
        }
        free(path);
    }
    return NULL;
}

// What ldd would print for this program with the library preloaded. dlopen would run the library's
// code here, and jemalloc cannot be opened that way at all.
static FILE *loader_trace(const char *file_name) {
    const char *search_path = getenv("LD_LIBRARY_PATH");
    char *environment[] = {text_format("LD_PRELOAD=%s", file_name),
                           text_format("LD_LIBRARY_PATH=%s", search_path ? search_path : ""),
                           "LD_TRACE_LOADED_OBJECTS=1", NULL};
    int output = memory_file_new();
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO);
    pid_t child = 0;
    if (posix_spawn(&child, OWN_PROGRAM, &actions, NULL, (char *[]){"binned", NULL}, environment) ==
        0) {
        waitpid(child, NULL, 0);
    }
    posix_spawn_file_actions_destroy(&actions);
    free(environment[0]);
    free(environment[1]);
    lseek(output, 0, SEEK_SET);
    return fdopen(output, "r");
}

char *library_find_installed(const char *file_name) {
    FILE *trace = loader_trace(file_name);
    char *start = text_format("\t%s => ", file_name);
    char *path = NULL;
    char line[2 * PATH_MAX];
    while (!path && fgets(line, sizeof line, trace)) {
        char *address = strrchr(line, '(');
        if (address && text_starts_with(line, start)) {
            address[-1] = '\0';
            path = text_format("%s", line + strlen(start));
        }
    }
    free(start);
    fclose(trace);
    return path;
}

// FNV-1a
static uint64_t text_hash(const char *text) {
    uint64_t hash = 0xcbf29ce484222325;
    for (; *text; text++) {
        hash = (hash ^ (unsigned char)*text) * 0x100000001b3;
    }
    return hash;
}

static char *link_make(const char *parent, const char *target) {
    char *folder = text_format("%s/binned", parent);
    char *link = text_format("%s/%016" PRIx64 ".so", folder, text_hash(target));
    mkdir(parent, S_IRWXU);
    mkdir(folder, S_IRWXU | S_IXGRP | S_IXOTH);
    // Whoever can write to the folder chooses the code that the program runs.
    struct stat status;
    bool usable = stat(folder, &status) == 0 && status.st_uid == geteuid() &&
                  !(status.st_mode & (S_IWGRP | S_IWOTH));
    free(folder);
    if (usable && symlink(target, link) != 0) {
        char existing[PATH_MAX] = "";
        usable = readlink(link, existing, sizeof existing - 1) > 0 && !strcmp(existing, target);
    }
    if (!usable) {
        free(link);
        return NULL;
    }
    return link;
}

char *library_preload_path(const char *path) {
    if (!strpbrk(path, UNPRELOADABLE)) {
        return text_format("%s", path);
    }
    // Never /tmp: once it is cleaned, anyone could put a library where the link was.
    static const struct {
        const char *variable, *suffix;
    } places[] = {{"XDG_CACHE_HOME", ""}, {"HOME", "/.cache"}, {"XDG_RUNTIME_DIR", ""}};
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        const char *value = getenv(places[i].variable);
        if (value && value[0] == '/' && !strpbrk(value, UNPRELOADABLE)) {
            char *parent = text_format("%s%s", value, places[i].suffix);
            char *link = link_make(parent, path);
            free(parent);
            if (link) {
                return link;
            }
        }
    }
    fail("LD_PRELOAD cannot hold the space, colon or $ in %s, and there is no place for a link to "
         "it; set XDG_CACHE_HOME to a folder of yours that has none",
         path);
}

char *preload_join(const char *first, const char *second) {
    first = first ? first : "";
    second = second ? second : "";
    return text_format("%s%s%s", first, *first && *second ? ":" : "", second);
}
