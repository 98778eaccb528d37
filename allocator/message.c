#include "message.h"

#include "os.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define LINE_SIZE 512

static void write_line(int descriptor, const char *prefix, const char *format, va_list arguments)
    __attribute__((format(printf, 3, 0)));

static void write_line(int descriptor, const char *prefix, const char *format, va_list arguments) {
    char line[LINE_SIZE];
    size_t length = (size_t)snprintf(line, sizeof line, "%s", prefix);
    length += (size_t)vsnprintf(line + length, sizeof line - length, format, arguments);
    length = min_size(length, sizeof line - 1);
    line[length] = '\n';
    os_write(descriptor, line, length + 1);
}

// After fclose(stderr), descriptor 2 may be one of the program's own files.
static int error_descriptor(void) {
    int saved_errno = errno;
    int descriptor = fileno_unlocked(stderr);
    errno = saved_errno;
    return descriptor;
}

void message_print(int descriptor, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    write_line(descriptor, "", format, arguments);
    va_end(arguments);
}

void message_warn(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    write_line(error_descriptor(), "binned: ", format, arguments);
    va_end(arguments);
}

void bnd_private_fail(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    write_line(error_descriptor(), "binned: ", format, arguments);
    va_end(arguments);
    abort();
}
