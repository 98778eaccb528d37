// Reads option values as people type them.
#pragma once

#include "base.h"

struct text {
    const char *start;
    size_t length;
};

// Without the spaces, line ends and quotes around it.
struct text text_trimmed(const char *string);
// The position of the text among `words`, which end in NULL; or -1. Case, and the difference
// between '-' and '_', are ignored.
int text_find(struct text text, const char *const *words);

bool text_to_switch(struct text text, size_t *value);
bool text_to_count(struct text text, size_t *value);
// "512M", "1.5 GiB", "64mb". Every unit is a power of 1024.
bool text_to_size(struct text text, size_t *value);
// "500ms", "1.5 s", "5m", "2h"; a bare number is seconds, and "none" is 0.
bool text_to_milliseconds(struct text text, size_t *value);
// "USR2", "sighup", "RTMIN+3", "12"; "none" is 0. Only signals that a handler may swallow.
bool text_to_signal(struct text text, size_t *value);
