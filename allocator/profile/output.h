// Buffered writing that neither allocates nor calls what a program may have wrapped. There is one
// output, which belongs to the holder of the snapshot lock.
#pragma once

#include "allocator/base.h"

// These return 0 or an error number.
int output_to_descriptor(int descriptor, void (*write)(void));

struct output_file {
    const char *suffix; // of its path
    void (*write)(void);
};

// Each file appears whole or not at all, and none before all have been written.
int output_to_files(const char *path, const struct output_file *files, size_t count);
// Refuses all but a regular file: renaming would replace a device, or a link such as /dev/stdout.
int output_check_path(const char *path);

bool output_file_exists(const char *path);

// For pieces of up to a few hundred bytes.
__attribute__((format(printf, 1, 2))) void output_print(const char *format, ...);
void output_text(const char *text);
// " 0x" and the digits.
void output_address(uintptr_t address);
// Text from outside: with control characters as '?', or as the inside of a JSON string.
void output_name(const char *text);
void output_json_name(const char *text);
