// A table of figures that is filled once, and written for a terminal or into a page.
#pragma once

#include "text.h"

struct grid_cell {
    char *text;
    char *details; // lines that belong beneath its row; or NULL. Only in the last column
};

struct grid {
    char *title;        // or NULL
    char *note;         // goes beneath the title; or NULL
    bool ends_in_names; // the last column is set to the left, and may be of any width
    size_t column_count;
    struct grid_cell *cells; // row by row, the headings first
    size_t cell_count;
};

// The headings are separated by '|'.
struct grid grid_new(const char *title, const char *headings, bool ends_in_names);
// Takes over the text, and returns the new cell.
struct grid_cell *grid_add(struct grid *grid, char *text);
void grid_add_quantity(struct grid *grid, double value, enum unit unit);
// "12.5%"
void grid_add_share(struct grid *grid, double part, double whole);
void grid_free(struct grid *grid);

// Each writes the title, the note, and the table if it has rows.
void grid_write_text(const struct grid *grid, FILE *stream);
void grid_write_html(const struct grid *grid, FILE *stream);
