// A web page in one file, which loads nothing and has no script.
#pragma once

#include <stdio.h>

// `style` adds to the style that all pages share.
void page_begin(FILE *stream, const char *title, const char *style);
void page_end(FILE *stream);

// Writes `text`, escaped, between two pieces of markup.
void element_write(FILE *stream, const char *start, const char *text, const char *end);
