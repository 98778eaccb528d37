#include "flags.h"

#include "tools/common/support.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

char *flag_spelling(const char *name) {
    char *spelling = text_format("--%s", name);
    for (char *cursor = spelling; (cursor = strchr(cursor, '_'));) {
        *cursor = '-';
    }
    return spelling;
}

static void help_print(const struct syntax *syntax, const char *command) {
    printf("Usage: binned %s [options] -- PROGRAM [ARGS]\n\n%s\n\nOptions:\n", command,
           syntax->about);
    for (size_t i = 0; i < syntax->flag_count; i++) {
        const struct flag *flag = &syntax->flags[i];
        char *spelling = flag_spelling(flag->name);
        char *form = text_format("%s %s", spelling, flag->value ? flag->value : "");
        printf("  %-24s %s\n", form, flag->help);
        free(form);
        free(spelling);
    }
    printf("\n%s\n", syntax->notes);
}

static int letter_plain(char letter) {
    return letter == '_' ? '-' : tolower((unsigned char)letter);
}

// `text` ends at its first '='.
static const struct flag *flag_find(const struct syntax *syntax, const char *text) {
    for (size_t i = 0; i < syntax->flag_count; i++) {
        const char *name = syntax->flags[i].name;
        size_t same = 0;
        while (name[same] && letter_plain(name[same]) == letter_plain(text[same])) {
            same++;
        }
        if (!name[same] && same == strcspn(text, "=")) {
            return &syntax->flags[i];
        }
    }
    return NULL;
}

// Returns how many words the flag took.
static int flag_parse(const struct syntax *syntax, const char *command, char **words,
                      void *context) {
    const char *text = words[0] + strspn(words[0], "-");
    const char *equals = strchr(text, '=');
    const char *value = equals ? equals + 1 : "on";
    const struct flag *flag = flag_find(syntax, text);
    if (!flag && !equals && strncasecmp(text, "no-", strlen("no-")) == 0) {
        flag = flag_find(syntax, text + strlen("no-"));
        flag = flag && !flag->value ? flag : NULL;
        value = "off";
    }
    if (!flag) {
        fail("there is no option %s; see binned %s --help", words[0], command);
    }
    bool separate = flag->value && !equals;
    if (separate && (!words[1] || strcmp(words[1], "--") == 0)) {
        fail("%s needs a value: %s", words[0], flag->value);
    }
    syntax->accept((size_t)(flag - syntax->flags), separate ? words[1] : value, context);
    return separate ? 2 : 1;
}

char **flags_parse(const struct syntax *syntax, int count, char **words, void *context) {
    int next = 1;
    while (next < count && words[next][0] == '-') {
        if (strcmp(words[next], "--") == 0) {
            next++;
            break;
        }
        if (strcmp(words[next], "--help") == 0 || strcmp(words[next], "-h") == 0) {
            help_print(syntax, words[0]);
            exit(EXIT_SUCCESS);
        }
        next += flag_parse(syntax, words[0], words + next, context);
    }
    if (next == count) {
        fail("name a program: binned %s [options] -- PROGRAM [ARGS]", words[0]);
    }
    // As in `--limit 1.5 GiB -- PROGRAM`, where "GiB" would be taken for the program.
    if (next > 1 && next + 1 < count && strcmp(words[next - 1], "--") != 0 &&
        strcmp(words[next + 1], "--") == 0) {
        fail("'%s' stands before --, but belongs to no option; quote a value that has spaces, and "
             "give a switch its value as --NAME=VALUE",
             words[next]);
    }
    return words + next;
}
