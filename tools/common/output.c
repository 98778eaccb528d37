#include "output.h"

#include "support.h"

#include <errno.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

bool output_is_standard(const char *path) {
    return path && strcmp(path, "-") == 0;
}

void output_check(const char *path) {
    if (output_is_standard(path)) {
        return;
    }
    struct stat status;
    bool exists = stat(path, &status) == 0;
    char *folder = text_format("%s", path);
    errno = EISDIR;
    if ((exists && S_ISDIR(status.st_mode)) || access(exists ? path : dirname(folder), W_OK) != 0) {
        fail("cannot write %s: %s", path, strerror(errno));
    }
    free(folder);
}

FILE *output_open(const char *path) {
    return output_is_standard(path) ? stdout : fopen(path, "we");
}

bool output_close(FILE *file, const char *path) {
    bool good = file && !ferror(file);
    good &= file && (file == stdout ? fflush(file) : fclose(file)) == 0;
    if (!good) {
        complain("cannot write %s: %s", path, strerror(errno));
    }
    return good;
}

bool paths_same_file(const char *a, const char *b) {
    struct stat first, second;
    if (stat(a, &first) != 0 || stat(b, &second) != 0) {
        return strcmp(a, b) == 0;
    }
    return S_ISREG(first.st_mode) && first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}
