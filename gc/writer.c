#include "gc/writer.h"

#include <binned/objects/object.h>
#include <inttypes.h>
#include <stdlib.h>

enum { JSON_VERSION = 1, ASCII_DELETE = 0x7f };

// Escapes what would break a line, a terminal or a JSON string. Returns the characters written.
static int text_write(const struct writer *writer, const char *text, size_t size) {
    int written = 0;
    for (const char *end = text + size; text < end; written++) {
        unsigned char first = (unsigned char)*text;
        size_t length = bnd_private_character_length(text);
        if (!length || first < ' ' || first == ASCII_DELETE) {
            const unsigned replacement_character = 0xfffd;
            written +=
                fprintf(writer->stream, "\\u%04x", length ? first : replacement_character) - 1;
        } else {
            bool quoted = writer->format == BND_JSON && (first == '"' || first == '\\');
            fprintf(writer->stream, "%s%.*s", quoted ? "\\" : "", (int)length, text);
        }
        text += size_max(length, 1);
    }
    return written;
}

static void json_string_write(const struct writer *writer, const char *text, size_t size) {
    fputs(text ? "\"" : "null", writer->stream);
    if (text) {
        text_write(writer, text, size);
        fputc('"', writer->stream);
    }
}

static void text_cell_write(const struct writer *writer, size_t column, const char *text) {
    int width = writer->columns[column].width;
    bool last = !writer->columns[column + 1].key;
    if (width > 0) {
        fprintf(writer->stream, "%*s", width, text);
    } else {
        int padding = -width - text_write(writer, text, strlen(text));
        fprintf(writer->stream, "%*s", last || padding < 0 ? 0 : padding, "");
    }
    fputs(last ? "\n" : "  ", writer->stream);
}

static void cell_begin(struct writer *writer, const char *key) {
    bool first_row = writer->column == 0 && writer->rows++ == 0;
    if (writer->format == BND_JSON) {
        const char *row_start = first_row ? "\n  {" : ",\n  {";
        fprintf(writer->stream, "%s\"%s\": ", writer->column ? ", " : row_start,
                key ? key : writer->columns[writer->column].key);
        return;
    }
    for (size_t column = 0; first_row && writer->columns[column].key; column++) {
        text_cell_write(writer, column, writer->columns[column].key);
    }
}

static void cell_end(struct writer *writer, const char *text) {
    if (writer->format != BND_JSON) {
        text_cell_write(writer, writer->column, text ? text : "-");
    }
    if (!writer->columns[++writer->column].key) {
        writer->column = 0;
        fputs(writer->format == BND_JSON ? "}" : "", writer->stream);
    }
}

struct writer writer_begin(FILE *stream, bnd_format format, const char *name,
                           const struct column_style *columns) {
    if (format == BND_JSON) {
        fprintf(stream, "{\"version\": %d, \"%s\": [", JSON_VERSION, name);
    }
    return (struct writer){stream, format, columns, 0, 0};
}

void writer_text(struct writer *writer, const char *text) {
    cell_begin(writer, NULL);
    if (writer->format == BND_JSON) {
        json_string_write(writer, text, text ? strlen(text) : 0);
    }
    cell_end(writer, text);
}

void writer_number(struct writer *writer, uint64_t number) {
    char text[sizeof "18446744073709551615"];
    snprintf(text, sizeof text, "%" PRIu64, number);
    cell_begin(writer, NULL);
    if (writer->format == BND_JSON) {
        fputs(text, writer->stream);
    }
    cell_end(writer, text);
}

void writer_site(struct writer *writer, const char *site) {
    cell_begin(writer, "file");
    if (writer->format == BND_JSON) {
        const char *colon = site ? strrchr(site, ':') : NULL;
        json_string_write(writer, site, colon ? (size_t)(colon - site) : 0);
        fprintf(writer->stream, ", \"line\": %s", colon ? colon + 1 : "null");
    }
    cell_end(writer, site);
}

bool writer_end(struct writer *writer, const char *if_empty) {
    if (writer->format == BND_JSON) {
        fputs(writer->rows ? "\n]}\n" : "]}\n", writer->stream);
    } else if (!writer->rows) {
        fputs(if_empty, writer->stream);
    }
    return fflush(writer->stream) == 0 && !ferror(writer->stream);
}

char *path_duplicate(const bnd_object *object) {
    size_t size = bnd_path(object, NULL, 0) + 1;
    char *path = bnd_malloc(size);
    if (path) {
        bnd_path(object, path, size);
    }
    return path;
}
