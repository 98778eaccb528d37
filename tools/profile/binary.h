// One program or library on disk, and what its symbols and debug information say of an address.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// The strings are printable UTF-8.
struct frame {
    char *function; // demangled; or NULL
    char *file;     // or NULL
    int line;       // or 0
    bool inlined;   // into the next frame
    bool standard;  // the function is of the C++ standard library
};

struct binary;

// Returns NULL, and sets `reason` to static text, if this is no ELF file that can be read.
struct binary *binary_open(const char *path, const char **reason);
void binary_close(struct binary *binary);

// In hexadecimal; empty if it has none.
const char *binary_build_id(const struct binary *binary);
bool binary_has_lines(const struct binary *binary);
bool binary_defines(const struct binary *binary, const char *function);

// Turns a position in the file into the address that tools such as addr2line take.
uint64_t binary_address(const struct binary *binary, uint64_t offset);
// The frames at that address, innermost first: at least one. The caller frees them and their
// strings.
struct frame *binary_frames(struct binary *binary, uint64_t address, size_t *count);
