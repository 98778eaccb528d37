// Reads a heap profile: Binned's, jemalloc's or gperftools'. See docs/profile-formats.md.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

enum {
    PROFILE_VERSION = 1,
    PROFILE_SIZE_LIMIT = 1 << 30, // millions of distinct stacks
    PROFILE_LINE_LIMIT = 1 << 16,
};

// Estimates for the whole heap, if it was sampled.
struct amounts {
    double blocks;
    double bytes;
    double pinned; // free but resident bytes that the blocks keep from being released
};

struct record {
    struct amounts amounts;
    char *class_name; // NULL unless the blocks are objects
    uint64_t *stack;  // return addresses, innermost first
    size_t depth;
};

struct module {
    uint64_t start, end;
    uint64_t bias;  // an address less this is an address in the file
    bool by_offset; // or rather a position in it: the module comes from a line of /proc/PID/maps
    char *build_id; // NULL if unknown
    char *path;
};

struct profile {
    uint64_t version; // 0 if Binned did not write it, which leaves the next five unknown
    uint64_t process;
    char *program;
    char *reason;  // why it was taken: "exit"
    uint64_t time; // in milliseconds since 1970
    uint64_t lost; // blocks that could not be recorded
    uint64_t rate; // the mean bytes between samples; 0 if every block is there
    double samples;
    struct record *records;
    size_t record_count;
    struct module *modules; // by address
    size_t module_count;
};

// Returns NULL, or what is wrong as words that follow the file's name: "is empty". The caller
// frees those, and the profile in either case.
char *profile_read(FILE *stream, struct profile *profile);
void profile_free(struct profile *profile);

// NULL if no file was loaded there.
const struct module *profile_module(const struct profile *profile, uint64_t address);
