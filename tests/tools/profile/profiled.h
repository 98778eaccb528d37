// What the tests of the profiling commands share.
#pragma once

#include "tests/tools/command.h"

#include <stdio.h>
#include <stdlib.h>

#define PROFILED(name) "'" BUILD_DIR "/tests/profiled/" name "'"
#define FIXTURES SOURCE_DIR "/tests/tools/profile/fixtures"
#define PROGRAM_SOURCE(name) "tests/tools/profile/programs/" name

static inline void expect_no_text(const char *text, const char *part) {
    cr_expect_null(strstr(text, part), "'%s' in:\n%s", part, text);
}

// "holder.c:24", for the line of a source file that holds `mark`.
static inline const char *place_of(const char *source, const char *mark) {
    struct shell_result result =
        shell("printf %s:; grep -nF '%s' '" SOURCE_DIR "/%s' | cut -d: -f1", basename(source), mark,
              source);
    cr_assert_gt(atoi(strchr(result.out, ':') + 1), 0, "no '%s' in %s", mark, source);
    return result.out; // with its line end, so that line 2 is not taken for line 24
}

// The first row of the table that has this title and this last column.
static inline const char *first_row(const char *report, const char *heading, const char *column) {
    static char row[BUFSIZ];
    const char *section = strstr(report, heading);
    const char *start = section ? strstr(section + strlen(heading), column) : NULL;
    cr_assert_not_null(start, "no '%s' in:\n%s", heading, report);
    start += strlen(column) + 1;
    snprintf(row, sizeof row, "%.*s\n", (int)strcspn(start, "\n"), start);
    return row;
}
