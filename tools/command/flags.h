// Reads a subcommand's flags from a table, which also gives its --help.
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct flag {
    const char *name;  // without the dashes
    const char *value; // what --help calls the value; NULL for a switch
    const char *help;
};

struct syntax {
    const char *operands; // as --help shows them; NULL for a program and its arguments
    const char *about;    // what --help says before the flags
    const char *notes;    // and after them
    const struct flag *flags;
    size_t flag_count;
    // A switch has the value "on" for --NAME, "off" for --no-NAME, or what follows --NAME=.
    void (*accept)(size_t index, const char *value, void *context);
};

// Returns the program and its arguments. Exits after --help, or a mistake.
char **flags_parse(const struct syntax *syntax, int count, char **words, void *context);

// For a command without a program, whose flags may stand anywhere. Moves the other words to
// words[1] and on, and returns how many there are.
size_t flags_parse_operands(const struct syntax *syntax, int count, char **words, void *context);

// These exit after a mistake. The first gives NULL for a switch that is off.
const char *flag_value(const struct flag *flag, const char *value);
// `initial` if `text` is NULL.
long flag_number(const char *name, const char *text, long least, long most, long initial);
double flag_seconds(const char *name, const char *text);

// "--release-thread" for "release_thread". The caller frees it.
char *flag_spelling(const char *name);
