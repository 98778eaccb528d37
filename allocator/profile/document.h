// Lays a report out as JSON or as text, whichever the occasion asks for. A section is one record or
// a list of them; a record is numbers and then, perhaps, text.
#pragma once

#include "allocator/base.h"

struct field {
    const char *name;
    size_t value;
};

void document_begin(const char *format_name, int version);
void document_end(void);

void section_begin(const char *name, bool is_list);
void section_end(void);

// The fields end with one that has no name.
void record_begin(const struct field *fields);
#define RECORD_BEGIN(...) record_begin((const struct field[]){__VA_ARGS__, {0}})
void record_end(void);
void record_text(const char *name, const char *text);
// One item of a list of texts, as `text` and then `suffix`. `index` counts from 0.
void record_item(const char *name, size_t index, bool is_last, const char *text,
                 const char *suffix);
