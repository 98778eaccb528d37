#include "grid.h"

#include "page.h"

#include <stdlib.h>
#include <string.h>

#define GAP "  "

struct grid grid_new(const char *title, const char *headings, bool ends_in_names) {
    struct grid grid = {title ? text_format("%s", title) : NULL, .ends_in_names = ends_in_names};
    for (const char *heading = headings; *heading; heading += *heading == '|') {
        int length = (int)strcspn(heading, "|");
        grid_add(&grid, text_format("%.*s", length, heading));
        heading += length;
    }
    grid.column_count = grid.cell_count;
    return grid;
}

struct grid_cell *grid_add(struct grid *grid, char *text) {
    ARRAY_APPEND(grid->cells, grid->cell_count, (struct grid_cell){.text = text});
    return &grid->cells[grid->cell_count - 1];
}

void grid_add_quantity(struct grid *grid, double value, enum unit unit) {
    quantity_format(grid_add(grid, array_new(CELL_SIZE, 1))->text, value, unit);
}

void grid_add_share(struct grid *grid, double part, double whole) {
    grid_add(grid, whole > 0 ? text_format("%.1f%%", part / whole * 100) : text_format("-"));
}

void grid_free(struct grid *grid) {
    for (size_t i = 0; i < grid->cell_count; i++) {
        free(grid->cells[i].text);
        free(grid->cells[i].details);
    }
    free(grid->cells);
    free(grid->title);
    free(grid->note);
}

// None without rows, since headings alone say nothing.
static size_t cells_shown(const struct grid *grid) {
    return grid->cell_count > grid->column_count ? grid->cell_count : 0;
}

void grid_write_text(const struct grid *grid, FILE *stream) {
    fprintf(stream, "\n%s%s%s%s", grid->title ? grid->title : "", grid->title ? "\n" : "",
            grid->note ? grid->note : "", grid->note ? "\n" : "");
    size_t columns = grid->column_count;
    int *widths = array_new(columns, sizeof *widths);
    int indent = 0;
    for (size_t column = 0; column + grid->ends_in_names < columns; column++) {
        for (size_t i = column; i < grid->cell_count; i += columns) {
            int width = (int)strlen(grid->cells[i].text);
            widths[column] = width > widths[column] ? width : widths[column];
        }
        indent += widths[column] + (int)strlen(GAP);
    }
    for (size_t i = 0, column = 0; i < cells_shown(grid); i++) {
        const struct grid_cell *cell = &grid->cells[i];
        fprintf(stream, GAP "%*s", widths[column], cell->text);
        if (++column == columns) {
            fputc('\n', stream);
            column = 0;
        }
        for (const char *line = cell->details; line && *line; line += *line == '\n') {
            int length = (int)strcspn(line, "\n");
            fprintf(stream, GAP GAP "%*s%.*s\n", indent, "", length, line);
            line += length;
        }
    }
    free(widths);
}

static void cell_write_html(const struct grid *grid, size_t index, FILE *stream) {
    const struct grid_cell *cell = &grid->cells[index];
    size_t column = index % grid->column_count;
    const char *tag = index == column ? "th" : "td";
    bool last = column + 1 == grid->column_count;
    fprintf(stream, "%s<%s%s>", column ? "" : "<tr>", tag,
            last && grid->ends_in_names ? " class=\"name\"" : "");
    if (cell->details) {
        element_write(stream, "<details><summary>", cell->text, "</summary>");
        element_write(stream, "<pre>", cell->details, "</pre></details>");
    } else {
        element_write(stream, "", cell->text, "");
    }
    fprintf(stream, "</%s>%s", tag, last ? "</tr>\n" : "");
}

void grid_write_html(const struct grid *grid, FILE *stream) {
    if (grid->title) {
        element_write(stream, "<h2>", grid->title, "</h2>\n");
    }
    if (grid->note) {
        element_write(stream, "<div class=\"note\">", grid->note, "</div>\n");
    }
    fputs("<div class=\"wide\"><table class=\"grid\">\n", stream);
    for (size_t i = 0; i < cells_shown(grid); i++) {
        cell_write_html(grid, i, stream);
    }
    fputs("</table></div>\n", stream);
}
