// Text for people: figures with units, and names that came from outside.
#pragma once

#include "support.h"

#include <stdio.h>

// open_memstream, which cannot fail.
FILE *text_open(char **text, size_t *size);

// A copy in which each byte that is not UTF-8 is a question mark. The caller frees it.
char *text_as_utf8(const char *text);
// The same, and so is each control character, which a terminal would obey.
char *text_printable(const char *text);
// Writes one printable line, and its line end.
PRINTF_LIKE(2) void text_line_write(FILE *stream, const char *format, ...);

enum { CELL_SIZE = 48 };
enum unit { UNIT_SECONDS, UNIT_COUNT, UNIT_BYTES, UNIT_FACTOR };
void quantity_format(char text[CELL_SIZE], double value, enum unit unit);
// For three significant digits or more.
int decimals_for(double value);

// "12.3 MiB". BYTES_TEXT gives text that lasts until the end of the block.
char *bytes_format(char text[CELL_SIZE], double bytes);
#define BYTES_TEXT(bytes) bytes_format((char[CELL_SIZE]){0}, bytes)
