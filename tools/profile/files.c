#include "files.h"

#include "memory.h"
#include "tools/common/support.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define PROCESS_SUFFIX ".+([0-9])?(-+([0-9]))"
#define SNAPSHOT_SUFFIX "?(.peak|.snap-+([0-9]))"
// As long as any suffix gets, with that of a temporary file.
#define TRIAL_SUFFIX ".4194304-2.snap-00001.json.tmp-4194304-XXXXXX"

enum { HEAD_SIZE = 256 }; // holds a profile's first three lines, up to the process id

static const char *const REPORT_SUFFIXES[] = {".json", ".txt"};

static bool head_read(const char *path, char head[HEAD_SIZE]) {
    struct stat status;
    return lstat(path, &status) == 0 && S_ISREG(status.st_mode) &&
           file_read_start(path, head, HEAD_SIZE) >= 0;
}

// The process that wrote this profile; 0 if it is none of Binned's.
static long file_process(const char *path) {
    static const char MARK[] = "\n# process ";
    char head[HEAD_SIZE];
    const char *mark = head_read(path, head) && text_starts_with(head, "heap profile:")
                           ? strstr(head, MARK)
                           : NULL;
    return mark ? strtol(mark + strlen(MARK), NULL, 10) : 0;
}

static bool file_is_report(const char *path) {
    char head[HEAD_SIZE];
    return head_read(path, head) && (text_starts_with(head, MEMORY_FORMAT) ||
                                     text_starts_with(head, "{\"format\": \"" MEMORY_FORMAT));
}

bool file_is_snapshot(const char *path) {
    return file_process(path) || file_is_report(path);
}

// An empty file is what mktemp leaves. Renaming would replace a link or a device, not write to it.
static void replacement_check(const char *path, const char *suffix) {
    char *name = text_format("%s%s", path, suffix);
    struct stat status;
    if (lstat(name, &status) == 0) {
        if (!S_ISREG(status.st_mode)) {
            fail("cannot write %s: it is %s", name,
                 S_ISDIR(status.st_mode) ? "a folder" : "not a regular file");
        }
        if (status.st_size && !file_is_snapshot(name)) {
            fail("%s is not from an earlier profile, and would be replaced; remove it, or choose "
                 "another name",
                 name);
        }
    }
    free(name);
}

char *files_claim(const char *path) {
    if (strcmp(path, "-") == 0) {
        fail("a profile is several files, so it cannot go to standard output");
    }
    replacement_check(path, "");
    for (size_t i = 0; i < COUNT_OF(REPORT_SUFFIXES); i++) {
        replacement_check(path, REPORT_SUFFIXES[i]);
    }
    char *trial = text_format("%s" TRIAL_SUFFIX, path);
    int file = mkstemp(trial);
    char *folder = file < 0 || path[0] == '/' ? NULL : get_current_dir_name();
    if (file < 0 || (path[0] != '/' && !folder)) {
        fail("cannot write %s: %s", path, strerror(errno));
    }
    close(file);
    unlink(trial);
    free(trial);
    char *absolute = text_format("%s%s%s", folder ? folder : "", folder ? "/" : "", path);
    free(folder);
    return absolute;
}

// A profile that the user renamed to PATH.1, to keep it, has another process in it.
static bool file_belongs(const char *path, const char *suffix) {
    if (fnmatch(SNAPSHOT_SUFFIX, suffix, FNM_EXTMATCH) == 0) {
        return file_process(path);
    }
    long process =
        fnmatch(PROCESS_SUFFIX SNAPSHOT_SUFFIX, suffix, FNM_EXTMATCH) == 0 ? file_process(path) : 0;
    return process && process == strtol(suffix + 1, NULL, 10);
}

struct files files_list(const char *path) {
    struct files files = {0};
    const char *stem = strrchr(path, '/') + 1;
    char *folder = text_format("%s", path);
    struct dirent **names = NULL;
    int count = scandir(dirname(folder), &names, NULL, versionsort);
    for (int i = 0; i < count; i++) {
        if (text_starts_with(names[i]->d_name, stem)) {
            const char *suffix = names[i]->d_name + strlen(stem);
            char *candidate = text_format("%s%s", path, suffix);
            if (file_belongs(candidate, suffix)) {
                ARRAY_APPEND(files.paths, files.count, candidate);
            } else {
                free(candidate);
            }
        }
        free(names[i]);
    }
    free(names);
    free(folder);
    return files;
}

void files_free(struct files *files) {
    for (size_t i = 0; i < files->count; i++) {
        free(files->paths[i]);
    }
    free(files->paths);
}

void files_remove(const char *path) {
    struct files files = files_list(path);
    for (size_t i = 0; i < files.count; i++) {
        for (size_t k = 0; k < COUNT_OF(REPORT_SUFFIXES); k++) {
            char *report = text_format("%s%s", files.paths[i], REPORT_SUFFIXES[k]);
            if (file_is_report(report)) {
                unlink(report);
            }
            free(report);
        }
        unlink(files.paths[i]);
    }
    files_free(&files);
}
