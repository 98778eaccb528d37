#include "program.h"

#include "support.h"

#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

enum {
    SCRIPT_LINE_LIMIT = 256, // how much of a #! line the kernel reads
    SCRIPT_DEPTH_LIMIT = 5,  // how many scripts it follows to reach a binary
};

extern const ElfW(Ehdr) __ehdr_start; // this program's own header

static bool file_is_runnable(const char *path) {
    struct stat status;
    if (stat(path, &status) != 0) {
        return false;
    }
    errno = S_ISDIR(status.st_mode) ? EISDIR : EACCES;
    return S_ISREG(status.st_mode) && eaccess(path, X_OK) == 0;
}

char *program_find(const char *name) {
    if (!*name || strchr(name, '/')) {
        return file_is_runnable(name) ? text_format("%s", name) : NULL;
    }
    const char *folders = getenv("PATH");
    int reason = ENOENT;
    for (const char *folder = folders ? folders : "/bin:/usr/bin";; folder++) {
        int length = (int)strcspn(folder, ":");
        char *path =
            length ? text_format("%.*s/%s", length, folder, name) : text_format("./%s", name);
        if (file_is_runnable(path)) {
            return path;
        }
        reason = errno == EACCES && access(path, F_OK) == 0 ? EACCES : reason;
        free(path);
        folder += length;
        if (!*folder) {
            errno = reason;
            return NULL;
        }
    }
}

// The loader itself can be run as a program. It has no interpreter, but does have a soname.
static bool dynamic_section_has_soname(int file, off_t offset) {
    ElfW(Dyn) entry;
    while (pread(file, &entry, sizeof entry, offset) == sizeof entry && entry.d_tag != DT_NULL) {
        if (entry.d_tag == DT_SONAME) {
            return true;
        }
        offset += (off_t)sizeof entry;
    }
    return false;
}

static const char *loader_obstacle(int file, const ElfW(Ehdr) * header) {
    for (size_t i = 0; i < header->e_phnum; i++) {
        ElfW(Phdr) segment;
        off_t offset = (off_t)(header->e_phoff + i * sizeof segment);
        if (pread(file, &segment, sizeof segment, offset) != sizeof segment) {
            return NULL; // damaged, as exec will say
        }
        if (segment.p_type == PT_INTERP) {
            char loader[SCRIPT_LINE_LIMIT] = "";
            bool known = pread(file, loader, sizeof loader - 1, (off_t)segment.p_offset) > 0;
            return known && strstr(loader, "ld-musl") ? "is built for musl, not glibc" : NULL;
        }
        if (segment.p_type == PT_DYNAMIC &&
            dynamic_section_has_soname(file, (off_t)segment.p_offset)) {
            return NULL;
        }
    }
    return "is statically linked";
}

static const char *format_obstacle(const char *path) {
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) {
        return NULL;
    }
    ElfW(Ehdr) header;
    const char *obstacle = NULL;
    if (read(file, &header, sizeof header) == sizeof header &&
        memcmp(header.e_ident, ELFMAG, SELFMAG) == 0) {
        bool native = header.e_ident[EI_CLASS] == __ehdr_start.e_ident[EI_CLASS] &&
                      header.e_machine == __ehdr_start.e_machine;
        obstacle = native ? loader_obstacle(file, &header) : "is built for another architecture";
    }
    close(file);
    return obstacle;
}

// The loader ignores LD_PRELOAD only when exec really raises privileges.
static const char *privilege_obstacle(const char *path) {
    struct stat status;
    struct statvfs mount;
    if (stat(path, &status) != 0 || statvfs(path, &mount) != 0 || (mount.f_flag & ST_NOSUID)) {
        return NULL;
    }
    bool may_change_ids = prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) != 1;
    if (may_change_ids && (status.st_mode & S_ISUID) && status.st_uid != getuid()) {
        return "is setuid";
    }
    if (may_change_ids && (status.st_mode & S_ISGID) && (status.st_mode & S_IXGRP) &&
        status.st_gid != getgid()) {
        return "is setgid";
    }
    if (getuid() != 0 && getxattr(path, "security.capability", NULL, 0) > 0) {
        return "has file capabilities";
    }
    return NULL;
}

// NULL unless this is a script. Looks through "#!/usr/bin/env NAME".
static char *script_interpreter(const char *path) {
    char line[SCRIPT_LINE_LIMIT];
    if (file_read_start(path, line, sizeof line) < 0 || !text_starts_with(line, "#!")) {
        return NULL;
    }
    line[strcspn(line, "\n")] = '\0';
    char *rest = NULL;
    const char *interpreter = strtok_r(line + strlen("#!"), " \t", &rest);
    if (!interpreter) {
        return NULL;
    }
    if (strcmp(basename(interpreter), "env") != 0) {
        return text_format("%s", interpreter);
    }
    const char *word = NULL;
    do {
        word = strtok_r(NULL, " \t", &rest);
    } while (word && (strcmp(word, "-S") == 0 || strchr(word, '=')));
    return word ? program_find(word) : NULL;
}

char *program_preload_obstacle(const char *path) {
    char *binary = text_format("%s", path);
    for (int depth = 0; depth < SCRIPT_DEPTH_LIMIT; depth++) {
        char *interpreter = script_interpreter(binary);
        if (!interpreter) {
            break;
        }
        free(binary);
        binary = interpreter;
    }
    const char *obstacle = privilege_obstacle(binary);
    obstacle = obstacle ? obstacle : format_obstacle(binary);
    char *sentence = NULL;
    if (obstacle) {
        sentence = strcmp(binary, path) == 0
                       ? text_format("%s %s", path, obstacle)
                       : text_format("%s is run by %s, which %s", path, binary, obstacle);
    }
    free(binary);
    return sentence;
}
