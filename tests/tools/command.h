// What the tests of the command share.
#pragma once

#include "tests/support/shell.h"

#include <criterion/criterion.h>
#include <string.h>

#define BINNED "'" BUILD_DIR "/binned'"
#define SUBJECT(name) "'" BUILD_DIR "/tests/subjects/" name "'"

static inline void expect_text(const char *text, const char *part) {
    cr_expect_not_null(strstr(text, part), "no '%s' in:\n%s", part, text);
}

static inline void expect_failure(struct shell_result result, int status, const char *message) {
    cr_expect_eq(result.status, status, "status %d with: %s", result.status, result.err);
    expect_text(result.err, message);
}
