// Writes a report's rows as a text table or as JSON, from the same calls.
#pragma once

#include "objects/base.h"

#include <binned/objects/inspect.h>

struct column_style {
    const char *key; // NULL after the last column
    int width;       // in text; negative aligns to the left
};

struct writer {
    FILE *stream;
    bnd_format format;
    const struct column_style *columns;
    size_t column; // of the next cell
    size_t rows;   // that have been started
};

// In JSON the rows are an array named `name`.
struct writer writer_begin(FILE *stream, bnd_format format, const char *name,
                           const struct column_style *columns);
// `text` may be NULL.
void writer_text(struct writer *writer, const char *text);
void writer_number(struct writer *writer, uint64_t number);
// "file:line" or NULL, which in JSON becomes the members "file" and "line".
void writer_site(struct writer *writer, const char *site);
// Returns false if the stream has failed. In text, `if_empty` stands for a table without rows.
bool writer_end(struct writer *writer, const char *if_empty);

// The object's path, to be freed with bnd_free; NULL if memory ran out.
char *path_duplicate(const bnd_object *object);
