#include "support.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define ERASE_LINE "\r\033[K"

static bool progress_visible;

void progress_show(const char *line) {
    if (isatty(STDERR_FILENO)) {
        fprintf(stderr, ERASE_LINE "%s", line);
        progress_visible = true;
    }
}

void progress_clear(void) {
    if (progress_visible) {
        fputs(ERASE_LINE, stderr);
        progress_visible = false;
    }
}

__attribute__((format(printf, 1, 0))) static void message_write(const char *format,
                                                                va_list arguments) {
    progress_clear();
    fputs("binned: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
}

void complain(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    message_write(format, arguments);
    va_end(arguments);
}

void fail(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    message_write(format, arguments);
    va_end(arguments);
    exit(STATUS_OWN_FAILURE);
}

void lines_complain(const char *lines) {
    for (const char *end = NULL; (end = strchr(lines, '\n')); lines = end + 1) {
        complain("%.*s", (int)(end - lines), lines);
    }
}

static void *allocation_checked(void *block) {
    if (!block) {
        fail("out of memory");
    }
    return block;
}

void *array_new(size_t count, size_t size) {
    return allocation_checked(calloc(count ? count : 1, size));
}

void *array_resize(void *array, size_t count, size_t size) {
    return allocation_checked(reallocarray(array, count ? count : 1, size));
}

// The room is the next power of two, so it need not be kept.
void *array_grow(void *array, size_t count, size_t size) {
    return count & (count - 1) ? array : array_resize(array, 2 * count, size);
}

void array_sort(void *array, size_t count, size_t size,
                int (*compare)(const void *, const void *)) {
    if (count) {
        qsort(array, count, size, compare);
    }
}

char *text_format(const char *format, ...) {
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return allocation_checked(length < 0 ? NULL : text);
}

bool text_starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

int memory_file_new(void) {
    int file = memfd_create("binned", MFD_CLOEXEC);
    if (file < 0) {
        fail("cannot make a file in memory: %s", strerror(errno));
    }
    return file;
}

ssize_t file_read_start(const char *path, char *buffer, size_t size) {
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) {
        return -1;
    }
    ssize_t length = read(file, buffer, size - 1);
    buffer[length < 0 ? 0 : length] = '\0';
    close(file);
    return length;
}

double clock_seconds(clockid_t clock) {
    struct timespec time = {0};
    clock_gettime(clock, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}
