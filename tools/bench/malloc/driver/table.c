#include "table.h"

#include <err.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

struct row *table_add_row(struct table *table, const char *name) {
    if (table->row_count == MOST_ROWS) {
        errx(EXIT_FAILURE, "a group can have at most %d rows", MOST_ROWS);
    }
    table->rows[table->row_count] = (struct row){.name = name};
    return &table->rows[table->row_count++];
}

size_t table_rival(const struct table *table, const char *name) {
    for (size_t column = 1; column <= table->rival_count; column++) {
        if (strcmp(table->columns[column].name, name) == 0) {
            return column;
        }
    }
    return BINNED;
}

size_t row_best(const struct table *table, const struct row *row) {
    size_t best = 1;
    for (size_t column = 2; column <= table->rival_count; column++) {
        best = row->cost[column] < row->cost[best] ? column : best;
    }
    return best;
}

double row_gain(const struct row *row, size_t column) {
    return row->cost[column] / row->cost[BINNED];
}

double table_gain(const struct table *table, size_t column) {
    double sum = 0;
    for (size_t i = 0; i < table->row_count; i++) {
        const struct row *row = &table->rows[i];
        sum += log(row_gain(row, column == BEST_RIVAL ? row_best(table, row) : column));
    }
    return exp(sum / (double)table->row_count);
}
