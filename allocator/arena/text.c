// Strings in an arena.
#include "request.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

// Text that fits here is formatted only once.
#define DRAFT_SIZE 256

char *bnd_arena_strdup(bnd_arena *arena, const char *text) {
    size_t size = strlen(text) + 1;
    char *copy = bnd_arena_alloc_aligned(arena, size, 1);
    return copy ? memcpy(copy, text, size) : NULL;
}

char *bnd_arena_printf(bnd_arena *arena, const char *format, ...) {
    char draft[DRAFT_SIZE];
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(draft, sizeof draft, format, arguments);
    va_end(arguments);
    size_t size = (size_t)length + 1;
    char *text = length < 0 ? NULL : bnd_arena_alloc_aligned(arena, size, 1);
    if (!text) {
        return NULL;
    }
    if (size <= sizeof draft) {
        return memcpy(text, draft, size);
    }
    va_start(arguments, format);
    vsnprintf(text, size, format, arguments);
    va_end(arguments);
    return text;
}
