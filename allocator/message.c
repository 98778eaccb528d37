#include "message.h"

#include "error_output.h"
#include "os.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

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

void message_print(int descriptor, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    write_line(descriptor, "", format, arguments);
    va_end(arguments);
}

void message_warn(const char *format, ...) {
    // No warning is worth a blind write: in sshd's sandbox, one to a file ends the process.
    if (!error_output_is_visible()) {
        return;
    }
    va_list arguments;
    va_start(arguments, format);
    write_line(error_output_descriptor(), "binned: ", format, arguments);
    va_end(arguments);
}

void bnd_private_fail(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    write_line(error_output_descriptor(), "binned: ", format, arguments);
    va_end(arguments);
    abort();
}
