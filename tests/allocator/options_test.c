#include "memory.h"
#include "tests/support/shell.h"

#include <binned/private.h>
#include <criterion/criterion.h>
#include <errno.h>
#include <string.h>

#define PRELOAD "LD_PRELOAD=" BUILD_DIR "/libbinned-malloc.so"

Test(options, sizes_are_read_as_people_type_them) {
    static const struct {
        const char *text;
        size_t bytes;
    } sizes[] = {
        {"512M", 512 * MIB},
        {"1.5 GiB", 1536 * MIB},
        {"64mb", 64 * MIB},
        {" 64 MB\r\n", 64 * MIB},
        {"\"2g\"", 2048 * MIB},
        {"64\xc2\xa0Mi", 64 * MIB},
        {"2048k", 2 * MIB},
        {"1048576", MIB},
        {".5G", 512 * MIB},
        {"1T", MIB * MIB},
        {"3 megabytes", 3 * MIB},
        {"None", 0},
        {"0", 0},
        {"", 0},
    };
    for (size_t index = 0; index < sizeof sizes / sizeof *sizes; index++) {
        cr_assert(bnd_option_set("limit", "7M"));
        cr_assert(bnd_option_set("limit", sizes[index].text), "%s", sizes[index].text);
        cr_assert_eq(bnd_private_option("limit"), sizes[index].bytes, "%s", sizes[index].text);
    }
}

Test(options, a_bad_value_changes_nothing) {
    static const char *const bad[] = {
        "lots",   "-1M", "1,5G", "12Q",          "M",
        "1.2.3G", "512", "1e9",  "99999999999T", "99999999999999999999999",
        "5 5M",   NULL};
    cr_assert(bnd_option_set("limit", "7M"));
    for (const char *const *text = bad; *text; text++) {
        cr_assert_not(bnd_option_check("limit", *text), "%s", *text);
        errno = 0;
        cr_assert(!bnd_option_set("limit", *text) && errno == EINVAL, "%s", *text);
    }
    cr_assert_not(bnd_option_set("limits", "8M"));
    cr_assert_not(bnd_option_set(NULL, "8M") || bnd_option_set("limit", NULL));
    cr_assert_eq(bnd_private_option("limit"), 7 * MIB);
}

Test(options, names_and_words_ignore_case) {
    cr_assert(bnd_option_set("Huge-Pages", "OFF"));
    cr_assert_eq(bnd_private_option("huge_pages"), 0);
    cr_assert(bnd_option_set("BINNED_HUGE_PAGES", "True"));
    cr_assert_eq(bnd_private_option("huge_pages"), 1);
    cr_assert(bnd_option_check("release", " Eager "));
    cr_assert_not(bnd_option_check("release", "eag"));
}

Test(options, a_bad_variable_gets_one_line) {
    struct shell_result run = shell("BINNED_LIMIT='a\nlot' " PRELOAD " /bin/echo fine");
    cr_assert_str_eq(run.out, "fine\n");
    cr_assert_str_eq(run.err, "binned: ignoring BINNED_LIMIT=a: expected a size of 1M or more, "
                              "such as 512M or 1.5 GiB, or none\n");
}

Test(options, each_is_documented) {
    const char *page = shell("cat " SOURCE_DIR "/docs/options.md").out;
    const bnd_option *option = NULL;
    for (size_t index = 0; (option = bnd_option_at(index)); index++) {
        cr_expect_not_null(strstr(page, option->variable), "%s", option->variable);
    }
}
