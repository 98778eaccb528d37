// No <ctype.h> or strtod: they follow the locale, and may not be ready when malloc first runs.
#include "option_text.h"

#include <string.h>

// Above any machine's memory, and low enough to add to.
#define SIZE_LIMIT ((__uint128_t)1 << 60)
#define DIGITS_MAX 19
#define UNIT_STEP_SHIFT 10

static struct text text_after(struct text text, size_t count) {
    return (struct text){text.start + count, text.length - count};
}

// The length of the space at an edge of the text: 2 for UTF-8's no-break space.
static size_t space_at(struct text text, bool at_end) {
    if (text.length >= 2 && !memcmp(text.start + (at_end ? text.length - 2 : 0), "\xc2\xa0", 2)) {
        return 2;
    }
    return text.length && strchr(" \t\r\n", text.start[at_end ? text.length - 1 : 0]);
}

static struct text without_spaces(struct text text) {
    for (size_t count; (count = space_at(text, false));) {
        text = text_after(text, count);
    }
    for (size_t count; (count = space_at(text, true));) {
        text.length -= count;
    }
    return text;
}

struct text text_trimmed(const char *string) {
    struct text text = without_spaces((struct text){string, strlen(string)});
    if (text.length >= 2 && strchr("\"'", *text.start) &&
        *text.start == text.start[text.length - 1]) {
        text = without_spaces((struct text){text.start + 1, text.length - 2});
    }
    return text;
}

static int folded(char letter) {
    if (letter == '-') {
        return '_';
    }
    return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
}

int text_find(struct text text, const char *const *words) {
    for (int index = 0; words[index]; index++) {
        size_t same = 0;
        while (same < text.length && folded(text.start[same]) == folded(words[index][same])) {
            same++;
        }
        if (same == text.length && !words[index][same]) {
            return index;
        }
    }
    return -1;
}

bool text_to_switch(struct text text, size_t *value) {
    static const char *const words[] = {"off", "on", "0", "1", "no", "yes", "false", "true", NULL};
    int index = text_find(text, words);
    *value = index % 2 == 1;
    return index >= 0;
}

// Appends the leading digits to `number`, and returns how many there were.
static size_t take_digits(struct text *text, size_t most, uint64_t *number) {
    size_t count = 0;
    for (; count < min_size(most, text->length) && text->start[count] >= '0' &&
           text->start[count] <= '9';
         count++) {
        *number = *number * 10 + (uint64_t)(text->start[count] - '0');
    }
    *text = text_after(*text, count);
    return count;
}

bool text_to_count(struct text text, size_t *value) {
    uint64_t number = 0;
    bool valid = take_digits(&text, DIGITS_MAX, &number) && !text.length;
    *value = number;
    return valid;
}

bool text_to_size(struct text text, size_t *value) {
    enum { SPELLINGS = 6 };
    static const char *const units[] = {
        "",  "b",  "byte", "bytes", "b",        "b",         //
        "k", "kb", "ki",   "kib",   "kilobyte", "kilobytes", //
        "m", "mb", "mi",   "mib",   "megabyte", "megabytes", //
        "g", "gb", "gi",   "gib",   "gigabyte", "gigabytes", //
        "t", "tb", "ti",   "tib",   "terabyte", "terabytes", NULL,
    };
    uint64_t number = 0;
    size_t digits = take_digits(&text, DIGITS_MAX, &number);
    size_t decimals = 0;
    if (text.length && *text.start == '.') {
        text = text_after(text, 1);
        decimals = take_digits(&text, DIGITS_MAX - digits, &number);
    }
    int unit = text_find(without_spaces(text), units);
    if (digits + decimals == 0 || unit < 0 || (decimals && unit < SPELLINGS)) {
        return false;
    }
    __uint128_t bytes = (__uint128_t)number << (unit / SPELLINGS * UNIT_STEP_SHIFT);
    while (decimals--) {
        bytes /= 10;
    }
    *value = (size_t)bytes;
    return bytes <= SIZE_LIMIT;
}
