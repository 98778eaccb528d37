// Starts programs on the allocator under test.
#pragma once

#include "tests/support/shell.h"

#include <criterion/criterion.h>
#include <stdbool.h>

#define SHIM BUILD_DIR "/libbinned-malloc.so"
#define PROBE_DIR BUILD_DIR "/tests/shim"
#define OBJECTS BUILD_DIR "/obj/tests/shim"
// Links a library of the build folder, as in LINK_BUILT "-lbinned".
#define LINK_BUILT "-L" BUILD_DIR " -Wl,-rpath," BUILD_DIR ",--no-as-needed "
#define STATS_HEADING "binned: statistics of process "

// The shim, unless TEST_PRELOAD names another library: libc.so.6 tries the tests on glibc.
const char *subject(void);

__attribute__((format(printf, 1, 2))) const char *text(const char *format, ...);
int occurrences(const char *haystack, const char *needle);

// Runs a command that must succeed, and returns its standard output.
#define must(...) output_of_success(shell(__VA_ARGS__), text(__VA_ARGS__))
const char *output_of_success(struct shell_result result, const char *command);

// Runs the probe program on the subject, after the shell words `before`, whatever its outcome.
struct shell_result probe_try(const char *before, const char *arguments);
// The same for a probe that must succeed.
struct shell_result probe_with(const char *before, const char *arguments);
#define probe(...) probe_with("", text(__VA_ARGS__))
// A test that is one probe of the same name.
#define PROBE_TEST(suite, name) \
    Test(suite, name) {         \
        probe(#name);           \
    }

// Runs the script on glibc and on the subject, each time in an empty folder of the same name, and
// compares the output. The script puts `$preloaded` before each program under test.
// Returns the output.
const char *compare_with_glibc(const char *script);
// In that script, a process of this name had Binned as its malloc, and a peak above this size.
void expect_served(const char *program, int mebibytes);

// Loops over the strings, with `word` set to each in turn.
#define FOR_WORDS(word, ...)                                                           \
    for (const char *const *word##s = (const char *const[]){__VA_ARGS__, NULL}, *word; \
         ((word) = *word##s); word##s++)
