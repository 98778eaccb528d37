#include "report.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

// The columns line up in a terminal too.
enum {
    NAME_WIDTH = 17,
    TIME_WIDTH = 14,
    RIVAL_WIDTH = 8,
    WASTE_WIDTH = 14,
    BEST_WIDTH = 16,
    FIGURE_WIDTH = 46
};

static const char *const titles[GROUP_COUNT] = {"Speed",    "Waste", "Real programs",
                                                "Start-up", "Calls", "Scale"};

__attribute__((format(printf, 2, 3))) static void cell_print(int width, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fputs("| ", stdout);
    int length = vprintf(format, arguments);
    va_end(arguments);
    printf("%*s", length < width ? width - length + 1 : 1, "");
}

static void line_end(void) {
    puts("|");
    fflush(stdout);
}

static int column_width(enum group group, const struct table *table, size_t column) {
    int least = group == GROUP_WASTE ? WASTE_WIDTH : RIVAL_WIDTH;
    int length = (int)strlen(table->columns[column].name);
    return length > least ? length : least;
}

// The rival whose peak stands beside Binned's.
static size_t peak_rival(enum group group, const struct table *table, const struct row *row) {
    size_t glibc = table_rival(table, "glibc");
    return group == GROUP_PROGRAMS && glibc != BINNED ? glibc : row_best(table, row);
}

static int name_width(enum group group) {
    return group_has_figures(group) ? FIGURE_WIDTH : NAME_WIDTH;
}

void report_head(enum group group, const struct table *table, size_t runs) {
    static const struct words {
        const char *key, *best, *memory;
    } timed = {"Each allocator's time over Binned's: above 1, Binned is ahead.", "Fastest rival",
               "Peak MiB: Binned, rival"},
      wasted = {"Wasted MiB, and in brackets Binned's waste over that: below 1, Binned is ahead.",
                "Thriftiest rival", "Live MiB"},
      figured = {"Nanoseconds, unless the row says otherwise: less is better.", "Best over Binned",
                 NULL};
    const struct words *words = group_has_figures(group) ? &figured
                                : group == GROUP_WASTE   ? &wasted
                                                         : &timed;
    printf("\n## %s\n\n%s Medians of %zu %s.\n\n", titles[group], words->key, runs,
           runs == 1 ? "run" : "runs");
    cell_print(name_width(group), "Workload");
    cell_print(TIME_WIDTH, "Binned");
    for (size_t column = 1; column < table->column_count; column++) {
        cell_print(column_width(group, table, column), "%s", table->columns[column].name);
    }
    cell_print(BEST_WIDTH, "%s", words->best);
    if (words->memory) {
        cell_print(0, "%s", words->memory);
    }
    line_end();
    // Besides the allocators: the name, the best rival and the memory.
    for (size_t i = 0; i < table->column_count + 2 + (words->memory != NULL); i++) {
        fputs("|---", stdout);
    }
    line_end();
}

static void figure_cells_print(enum group group, const struct table *table, const struct row *row) {
    for (size_t column = 0; column < table->column_count; column++) {
        cell_print(column == BINNED ? TIME_WIDTH : column_width(group, table, column), "%.*f",
                   row->cost[column] < 100, row->cost[column]);
    }
    size_t best = row_best(table, row);
    cell_print(BEST_WIDTH, "%.2fx %s", row_gain(row, best), table->columns[best].name);
}

static void waste_cells_print(const struct table *table, const struct row *row) {
    cell_print(TIME_WIDTH, "%.1f", row->cost[BINNED] / MEBIBYTE);
    for (size_t column = 1; column < table->column_count; column++) {
        cell_print(column_width(GROUP_WASTE, table, column), "%.1f (%.2fx)",
                   row->cost[column] / MEBIBYTE, 1 / row_gain(row, column));
    }
    size_t best = row_best(table, row);
    cell_print(BEST_WIDTH, "%.2fx %s", 1 / row_gain(row, best), table->columns[best].name);
    cell_print(0, "%.1f", row->live / MEBIBYTE);
}

static void time_cells_print(enum group group, const struct table *table, const struct row *row) {
    if (isnan(row->spread)) {
        cell_print(TIME_WIDTH, "%.3f s", row->cost[BINNED]);
    } else {
        cell_print(TIME_WIDTH, "%.3f s +-%.0f%%", row->cost[BINNED], 100 * row->spread);
    }
    for (size_t column = 1; column < table->column_count; column++) {
        cell_print(column_width(group, table, column), "%.2fx", row_gain(row, column));
    }
    size_t best = row_best(table, row);
    cell_print(BEST_WIDTH, "%.2fx %s", row_gain(row, best), table->columns[best].name);
    size_t rival = peak_rival(group, table, row);
    cell_print(0, "%.1f, %.1f %s", row->peak[BINNED] / MEBIBYTE, row->peak[rival] / MEBIBYTE,
               table->columns[rival].name);
}

void report_row(enum group group, const struct table *table, const struct row *row) {
    cell_print(name_width(group), "%s", row->name);
    if (group_has_figures(group)) {
        figure_cells_print(group, table, row);
    } else if (group == GROUP_WASTE) {
        waste_cells_print(table, row);
    } else {
        time_cells_print(group, table, row);
    }
    line_end();
}

void report_means(enum group group, const struct table *table) {
    cell_print(NAME_WIDTH, "Geometric mean");
    cell_print(TIME_WIDTH, " ");
    for (size_t column = 1; column <= table->column_count; column++) {
        bool best = column == table->column_count;
        double gain = table_gain(table, best ? BEST_RIVAL : column);
        cell_print(best ? BEST_WIDTH : column_width(group, table, column), "%.2fx",
                   group == GROUP_WASTE ? 1 / gain : gain);
    }
    cell_print(0, " ");
    line_end();
}
