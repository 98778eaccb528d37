// No <ctype.h> or strtod: they follow the locale, and may not be ready when malloc first runs.
#include "option_text.h"

#include <signal.h>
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

// A number that may have a decimal point, and a unit.
struct quantity {
    uint64_t number; // without the point
    size_t decimals;
    int unit; // its position among the units; -1 if the text is no quantity
};

static struct quantity quantity_of(struct text text, const char *const *units) {
    struct quantity quantity = {0};
    size_t digits = take_digits(&text, DIGITS_MAX, &quantity.number);
    if (text.length && *text.start == '.') {
        text = text_after(text, 1);
        quantity.decimals = take_digits(&text, DIGITS_MAX - digits, &quantity.number);
    }
    quantity.unit = digits + quantity.decimals ? text_find(without_spaces(text), units) : -1;
    return quantity;
}

static bool quantity_scale(struct quantity quantity, uint64_t factor, size_t *value) {
    __uint128_t scaled = (__uint128_t)quantity.number * factor;
    while (quantity.decimals--) {
        scaled /= 10;
    }
    *value = (size_t)scaled;
    return scaled <= SIZE_LIMIT;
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
    struct quantity quantity = quantity_of(text, units);
    return quantity.unit >= 0 && (!quantity.decimals || quantity.unit >= SPELLINGS) &&
           quantity_scale(quantity, 1ULL << (quantity.unit / SPELLINGS * UNIT_STEP_SHIFT), value);
}

static bool text_is_none(struct text text) {
    return text_find(text, (const char *[]){"none", "off", "0", NULL}) >= 0;
}

bool text_to_milliseconds(struct text text, size_t *value) {
    enum { SPELLINGS = 5 };
    static const char *const units[] = {
        "ms", "ms", "msec", "millisecond", "milliseconds", //
        "",   "s",  "sec",  "second",      "seconds",      //
        "m",  "m",  "min",  "minute",      "minutes",      //
        "h",  "h",  "hr",   "hour",        "hours",        NULL,
    };
    static const uint32_t factors[] = {1, 1000, 60 * 1000, 60 * 60 * 1000};
    struct quantity quantity = quantity_of(text, units);
    *value = 0;
    return text_is_none(text) ||
           (quantity.unit >= 0 &&
            quantity_scale(quantity, factors[quantity.unit / SPELLINGS], value) &&
            (*value || !quantity.number));
}

// Cuts `word` off the start of the text, if it is there.
static bool take_word(struct text *text, const char *word) {
    size_t length = strlen(word);
    bool is_there = text->length >= length && text_find((struct text){text->start, length},
                                                        (const char *[]){word, NULL}) == 0;
    *text = text_after(*text, is_there ? length : 0);
    return is_there;
}

// 0 if there is no such signal.
static size_t signal_named(struct text text) {
    size_t number = 0;
    take_word(&text, "sig");
    for (int known = 1; known < SIGRTMIN; known++) {
        if (text_find(text, (const char *[]){sigabbrev_np(known), NULL}) == 0) {
            return (size_t)known;
        }
    }
    if (take_word(&text, "rtmin")) {
        bool valid = !text.length || (take_word(&text, "+") && text_to_count(text, &number));
        return valid ? (size_t)SIGRTMIN + number : 0;
    }
    if (take_word(&text, "rtmax")) {
        bool valid = !text.length || (take_word(&text, "-") && text_to_count(text, &number));
        return valid && number <= (size_t)(SIGRTMAX - SIGRTMIN) ? (size_t)SIGRTMAX - number : 0;
    }
    return text_to_count(text, &number) ? number : 0;
}

bool text_to_signal(struct text text, size_t *value) {
    const uint64_t refused = 1 << SIGKILL | 1 << SIGSTOP | 1 << SIGSEGV | 1 << SIGBUS |
                             1 << SIGFPE | 1 << SIGILL | 1 << SIGABRT | 1 << SIGTRAP |
                             1ULL << SIGSYS;
    *value = signal_named(text);
    if (*value >= (size_t)SIGRTMIN) {
        return *value <= (size_t)SIGRTMAX;
    }
    // Those without a name are the C library's own.
    return *value ? sigabbrev_np((int)*value) && !(refused >> *value & 1) : text_is_none(text);
}
