#include "text.h"

#include <locale.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>
#include <wctype.h>

FILE *text_open(char **text, size_t *size) {
    FILE *stream = open_memstream(text, size);
    if (!stream) {
        fail("out of memory");
    }
    return stream;
}

static char *text_scrub(const char *text, bool keep_controls) {
    enum { LAST_CODE_POINT = 0x10ffff };
    static locale_t utf8;
    utf8 = utf8 ? utf8 : newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
    char *copy = text_format("%s", text);
    locale_t previous = uselocale(utf8);
    for (size_t at = 0, size = strlen(copy); at < size;) {
        wchar_t letter = 0;
        size_t length = mbrtowc(&letter, copy + at, size - at, &(mbstate_t){0});
        if (length > size - at || letter > LAST_CODE_POINT ||
            (!keep_controls && iswcntrl((wint_t)letter))) {
            copy[at] = '?';
            length = 1;
        }
        at += length;
    }
    uselocale(previous);
    return copy;
}

char *text_as_utf8(const char *text) {
    return text_scrub(text, true);
}

char *text_printable(const char *text) {
    return text_scrub(text, false);
}

void text_line_write(FILE *stream, const char *format, ...) {
    char *line = NULL;
    size_t size = 0;
    FILE *draft = text_open(&line, &size);
    va_list arguments;
    va_start(arguments, format);
    vfprintf(draft, format, arguments);
    va_end(arguments);
    fclose(draft);
    char *printable = text_printable(line);
    fprintf(stream, "%s\n", printable);
    free(printable);
    free(line);
}

int decimals_for(double value) {
    return fabs(value) < 10 ? 2 : fabs(value) < 100 ? 1 : 0;
}

void quantity_format(char text[CELL_SIZE], double value, enum unit unit) {
    static const char *const byte_units[] = {" B", " KiB", " MiB", " GiB", " TiB"};
    static const double BYTE_STEP = 1024;
    const char *suffix = "";
    bool whole = unit == UNIT_COUNT;
    if (unit == UNIT_SECONDS) {
        suffix = value < 1 ? " ms" : " s";
        value *= value < 1 ? 1e3 : 1;
    } else if (unit == UNIT_BYTES) {
        size_t step = 0;
        for (; fabs(value) >= BYTE_STEP && step + 1 < COUNT_OF(byte_units); step++) {
            value /= BYTE_STEP;
        }
        suffix = byte_units[step];
        whole = step == 0;
    }
    snprintf(text, CELL_SIZE, "%.*f%s", whole ? 0 : decimals_for(value), value, suffix);
}

char *bytes_format(char text[CELL_SIZE], double bytes) {
    quantity_format(text, bytes, UNIT_BYTES);
    return text;
}
