#include "document.h"

#include "output.h"
#include "snapshot.h"

#define NAME_WIDTH 16
#define NUMBER_WIDTH 14

static struct {
    bool is_list;   // the present section
    size_t records; // that it has so far
} document;

static bool is_json(void) {
    return occasion.format == BND_REPORT_JSON;
}

void document_begin(const char *format_name, int version) {
    if (is_json()) {
        output_print("{\"format\": \"%s\", \"version\": %d", format_name, version);
    } else {
        output_print("%s, version %d; sizes are in bytes\n", format_name, version);
    }
}

void document_end(void) {
    output_text(is_json() ? "}\n" : "");
}

void section_begin(const char *name, bool is_list) {
    document.is_list = is_list;
    document.records = 0;
    if (is_json()) {
        output_print(",\n \"%s\": %s", name, is_list ? "[" : "");
    } else {
        output_print("\n%s\n", name);
    }
}

void section_end(void) {
    if (document.is_list) {
        output_text(is_json() ? "]" : document.records ? "" : "  none\n");
    }
}

static void row_begin(const struct field *fields) {
    for (const struct field *field = fields; !document.records && field->name; field++) {
        output_print(" %*s%s", NUMBER_WIDTH, field->name, field[1].name ? "" : "\n");
    }
    for (const struct field *field = fields; field->name; field++) {
        output_print(" %*zu", NUMBER_WIDTH, field->value);
    }
}

void record_begin(const struct field *fields) {
    if (is_json()) {
        output_text(!document.is_list ? "{" : document.records ? ",\n  {" : "\n  {");
        for (const struct field *field = fields; field->name; field++) {
            output_print("%s\"%s\": %zu", field == fields ? "" : ", ", field->name, field->value);
        }
    } else if (document.is_list) {
        row_begin(fields);
    } else {
        for (const struct field *field = fields; field->name; field++) {
            output_print("  %-*s%*zu\n", NAME_WIDTH, field->name, NUMBER_WIDTH, field->value);
        }
    }
    document.records++;
}

void record_end(void) {
    output_text(is_json() ? "}" : document.is_list ? "\n" : "");
}

void record_text(const char *name, const char *text) {
    if (is_json()) {
        output_print(", \"%s\": \"", name);
        output_json_name(text);
        output_text("\"");
    } else {
        output_print("  %-*s", document.is_list ? 0 : NAME_WIDTH, document.is_list ? "" : name);
        output_name(text);
        output_text(document.is_list ? "" : "\n");
    }
}

void record_item(const char *name, size_t index, bool is_last, const char *text,
                 const char *suffix) {
    if (is_json()) {
        if (!index) {
            output_print(", \"%s\": [", name);
        }
        output_text("\"");
        output_json_name(text);
        output_print("%s\"%s", suffix, is_last ? "]" : ", ");
    } else {
        output_text(index ? " < " : "  ");
        output_name(text);
        output_text(suffix);
    }
}
