// Messages, memory, text and time for the command. Running out of memory ends it.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define ORDER_OF(a, b) (((a) > (b)) - ((a) < (b))) // as qsort wants it
#define PRINTF_LIKE(position) __attribute__((format(printf, position, (position) + 1)))

// As env and timeout have them, so that they differ from a program's own failure.
enum { STATUS_OWN_FAILURE = 125, STATUS_CANNOT_RUN = 126, STATUS_NOT_FOUND = 127 };
enum { STATUS_LIMIT = 255 };

// Writes "binned: ", the message and a newline to stderr, in place of any progress line.
PRINTF_LIKE(1) void complain(const char *format, ...);
// The same, and exits with STATUS_OWN_FAILURE.
PRINTF_LIKE(1) __attribute__((noreturn)) void fail(const char *format, ...);
// Complains once for each line.
void lines_complain(const char *lines);

// Replaces the progress line. Does nothing unless stderr is a terminal.
void progress_show(const char *line);
void progress_clear(void);

__attribute__((returns_nonnull)) void *array_new(size_t count, size_t size);
__attribute__((returns_nonnull)) void *array_resize(void *array, size_t count, size_t size);
// Makes room for one more in an array that has only ever grown this way.
__attribute__((returns_nonnull)) void *array_grow(void *array, size_t count, size_t size);
#define ARRAY_APPEND(array, count, item) \
    ((array) = array_grow(array, count, sizeof(__typeof__(*(array)))), (array)[(count)++] = (item))
// qsort, but an empty array may be NULL.
void array_sort(void *array, size_t count, size_t size, int (*compare)(const void *, const void *));
// The caller frees the result.
PRINTF_LIKE(1) __attribute__((returns_nonnull)) char *text_format(const char *format, ...);
bool text_starts_with(const char *text, const char *prefix);

// A file that exists only in memory, and is closed on exec.
int memory_file_new(void);
// Reads the start of a file as a string. Returns its length, or -1 with errno set.
ssize_t file_read_start(const char *path, char *buffer, size_t size);

double clock_seconds(clockid_t clock);
