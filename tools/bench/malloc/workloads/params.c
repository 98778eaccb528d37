#include "params.h"

#include <ctype.h>
#include <err.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define MOST_SIZE 0x1p30
#define MOST_COUNT 0x1p31
#define MOST_WORK 0x1p40

struct key {
    const char *name;
    size_t offset;            // of its field in struct params
    double least, most;       // the range of a number
    bool fractional;          // the field is a double, not a size_t
    const char *const *words; // what is accepted instead of a number; ends with NULL
};

static const char *const mixes[] = {"log", "uniform", "small", "powers", "headers", NULL};
static const char *const orders[] = {"fifo", "lifo", "random", NULL};

#define KEY(field) .name = #field, .offset = offsetof(struct params, field)
static const struct key keys[] = {
    {KEY(seed), .most = MOST_COUNT},
    {KEY(ops), .least = 1, .most = MOST_WORK},
    {KEY(threads), .least = 1, .most = 4096},
    {KEY(blocks), .least = 1, .most = MOST_COUNT},
    {KEY(min), .least = 16, .most = MOST_SIZE},
    {KEY(max), .least = 16, .most = MOST_SIZE},
    {KEY(mix), .words = mixes},
    {KEY(order), .words = orders},
    {KEY(stride), .least = 8, .most = MOST_SIZE},
    {KEY(lifetime), .least = 1, .most = MOST_WORK},
    {KEY(growth), .most = 1000},
    {KEY(step), .least = 1, .most = MOST_SIZE},
    {KEY(touches), .least = 1, .most = MOST_COUNT},
    {KEY(heap), .least = 0x1p20, .most = 0x1p35},
    {KEY(rounds), .least = 1, .most = 1000},
    {KEY(rate), .most = 1e7},
    {KEY(stop), .most = 1},
    {KEY(level), .most = 3},
    {KEY(wait), .most = 3600, .fractional = true},
    {KEY(survivors), .most = 100, .fractional = true},
    {KEY(scale), .least = 1e-6, .most = 1e6, .fractional = true},
};

// Between settings.
static const char blank[] = " ";

static const struct key *key_find(const char *setting) {
    size_t length = strcspn(setting, "=");
    for (size_t i = 0; i < sizeof keys / sizeof *keys && setting[length] == '='; i++) {
        if (strlen(keys[i].name) == length && strncasecmp(keys[i].name, setting, length) == 0) {
            return &keys[i];
        }
    }
    errx(EXIT_FAILURE, "%s: not a known parameter, as in seed=7", setting);
}

// K, M and G are powers of 1024, and may end in B or iB. Returns NaN for anything but a number.
static double number_parse(const char *text) {
    static const char units[] = "KMG";
    char *end;
    double number = strtod(text, &end);
    if (end == text) {
        return NAN;
    }
    const char *unit = *end ? strchr(units, toupper((unsigned char)*end)) : NULL;
    if (unit) {
        number *= pow(1024, (double)(unit - units + 1));
        end += tolower((unsigned char)end[1]) == 'i' ? 2 : 1;
    }
    return !*end || strcasecmp(end, "B") == 0 ? number : NAN;
}

static double word_parse(const struct key *key, const char *text) {
    for (size_t i = 0; key->words[i]; i++) {
        if (strcasecmp(key->words[i], text) == 0) {
            return (double)i;
        }
    }
    for (size_t i = 0; key->words[i]; i++) {
        warnx("%s can be %s", key->name, key->words[i]);
    }
    errx(EXIT_FAILURE, "%s cannot be '%s'", key->name, text);
}

static double value_parse(const struct key *key, const char *text) {
    if (key->words) {
        return word_parse(key, text);
    }
    double value = number_parse(text);
    if (!(value >= key->least && value <= key->most) ||
        (!key->fractional && value != floor(value))) {
        errx(EXIT_FAILURE, "%s must be a %snumber from %.12g to %.12g, not '%s'", key->name,
             key->fractional ? "" : "whole ", key->least, key->most, text);
    }
    return value;
}

void params_set(struct params *params, const char *setting) {
    const struct key *key = key_find(setting);
    double value = value_parse(key, strchr(setting, '=') + 1);
    void *field = (char *)params + key->offset;
    if (key->fractional) {
        *(double *)field = value;
    } else {
        *(size_t *)field = (size_t)value;
    }
}

// Copies the first setting of `*settings` and steps past it. Allocates nothing, so that each
// workload starts on an untouched heap.
enum { SETTING_SIZE = 64 };
static bool setting_next(const char **settings, char setting[SETTING_SIZE]) {
    *settings += strspn(*settings, blank);
    size_t length = strcspn(*settings, blank);
    if (length == 0 || length >= SETTING_SIZE) {
        return false;
    }
    *(char *)mempcpy(setting, *settings, length) = '\0';
    *settings += length;
    return true;
}

void params_set_all(struct params *params, const char *settings) {
    char setting[SETTING_SIZE];
    while (setting_next(&settings, setting)) {
        params_set(params, setting);
    }
}

bool params_mention(const char *settings, const char *setting) {
    const struct key *key = key_find(setting);
    char other[SETTING_SIZE];
    while (setting_next(&settings, other)) {
        if (key_find(other) == key) {
            return true;
        }
    }
    return false;
}
