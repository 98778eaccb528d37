#include "subject.h"

#include "check.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

const char *subject(void) {
    return getenv("TEST_PRELOAD") ?: SHIM;
}

const char *text(const char *format, ...) {
    char *result = NULL;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&result, format, arguments);
    va_end(arguments);
    cr_assert_geq(length, 0);
    return result;
}

int occurrences(const char *haystack, const char *needle) {
    int count = 0;
    for (; (haystack = strstr(haystack, needle)); haystack++) {
        count++;
    }
    return count;
}

const char *output_of_success(struct shell_result result, const char *command) {
    if (result.status == STATUS_SKIPPED) {
        cr_skip_test("this machine does not allow: %s", command);
    }
    cr_assert_eq(result.status, 0, "%s\nended with %d:\n%s%s", command, result.status, result.out,
                 result.err);
    return result.out;
}

struct shell_result probe_try(const char *before, const char *arguments) {
    return shell("ulimit -c 0; %s exec env LD_PRELOAD=%s " PROBE_DIR "/probe %s", before, subject(),
                 arguments);
}

struct shell_result probe_with(const char *before, const char *arguments) {
    struct shell_result result = probe_try(before, arguments);
    output_of_success(result, text("%s probe %s", before, arguments));
    cr_assert(strstr(result.out, subject()), "not preloaded: %s%s", result.out, result.err);
    return result;
}

const char *compare_with_glibc(const char *script) {
    must("rm -rf stats && mkdir stats");
    const char *setup = "set -e; rm -rf run; mkdir run; cd run";
    const char *expected = must("%s; preloaded=env\n%s", setup, script);
    const char *actual = must("%s; preloaded='env LD_PRELOAD=%s BINNED_STATS_FILE=%s/stats/of'\n%s",
                              setup, subject(), scratch_dir(), script);
    cr_assert_str_not_empty(expected);
    cr_assert_str_eq(actual, expected, "%s\nprinted:\n%s\nbut on glibc:\n%s", script, actual,
                     expected);
    expect_served("[^)]*", 0);
    return actual;
}

void expect_served(const char *program, int mebibytes) {
    if (!getenv("TEST_PRELOAD")) {
        must("grep -l '^" STATS_HEADING "[0-9]* (%s)' stats/of.* | xargs -r cat | "
             "awk '$1 == \"all\" && $NF > %d * 1024 { found = 1 } END { exit !found }'",
             program, mebibytes);
    }
}
