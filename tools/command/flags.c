#include "flags.h"

#include "tools/common/support.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define OUTPUT_FLAG "output" // the only one with a short form

char *flag_spelling(const char *name) {
    char *spelling = text_format("--%s", name);
    for (char *cursor = spelling; (cursor = strchr(cursor, '_'));) {
        *cursor = '-';
    }
    return spelling;
}

static void help_print(const struct syntax *syntax, const char *command) {
    printf("Usage: binned %s [options] %s\n\n%s\n\nOptions:\n", command,
           syntax->operands ? syntax->operands : "-- PROGRAM [ARGS]", syntax->about);
    for (size_t i = 0; i < syntax->flag_count; i++) {
        const struct flag *flag = &syntax->flags[i];
        char *spelling = flag_spelling(flag->name);
        char *form = text_format("%s%s %s", strcmp(flag->name, OUTPUT_FLAG) == 0 ? "-o, " : "",
                                 spelling, flag->value ? flag->value : "");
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
    if (strcmp(words[0], "--help") == 0 || strcmp(words[0], "-h") == 0) {
        help_print(syntax, command);
        exit(EXIT_SUCCESS);
    }
    const char *text = words[0] + strspn(words[0], "-");
    const char *equals = strchr(text, '=');
    const char *value = equals ? equals + 1 : "on";
    const struct flag *flag = flag_find(syntax, strcmp(words[0], "-o") == 0 ? OUTPUT_FLAG : text);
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

size_t flags_parse_operands(const struct syntax *syntax, int count, char **words, void *context) {
    size_t operands = 0;
    bool flags_ended = false;
    for (int next = 1; next < count;) {
        if (flags_ended || words[next][0] != '-' || !words[next][1]) {
            words[++operands] = words[next++];
        } else if (strcmp(words[next], "--") == 0) {
            flags_ended = true;
            next++;
        } else {
            next += flag_parse(syntax, words[0], words + next, context);
        }
    }
    return operands;
}

const char *flag_value(const struct flag *flag, const char *value) {
    if (!*value) {
        fail("--%s needs a value", flag->name);
    }
    if (flag->value || strcasecmp(value, "on") == 0) {
        return value;
    }
    if (strcasecmp(value, "off") != 0) {
        fail("--%s takes on or off, not '%s'", flag->name, value);
    }
    return NULL;
}

long flag_number(const char *name, const char *text, long least, long most, long initial) {
    if (!text) {
        return initial;
    }
    char *end = NULL;
    long number = strtol(text, &end, 10);
    if (end == text || end[strspn(end, " \r\n")] || number < least || number > most) {
        fail("--%s takes a whole number from %ld to %ld, not '%s'", name, least, most, text);
    }
    return number;
}

double flag_seconds(const char *name, const char *text) {
    static const struct {
        const char *name;
        double seconds;
    } units[] = {{"", 1}, {"s", 1}, {"sec", 1}, {"ms", 1e-3}, {"m", 60}, {"min", 60}, {"h", 3600}};
    char *unit = NULL;
    double number = strtod(text, &unit);
    unit += strspn(unit, " ");
    size_t length = strcspn(unit, " \r\n");
    for (size_t i = 0; i < COUNT_OF(units) && number > 0; i++) {
        if (length == strlen(units[i].name) && strncasecmp(unit, units[i].name, length) == 0) {
            return number * units[i].seconds;
        }
    }
    fail("--%s takes a time such as 500ms, 30s, 5m or 1h, not '%s'", name, text);
}
