// The report for a terminal: a column for each allocator, and ratios beneath the figures.
#include "report.h"

#include "tools/common/support.h"

#include <stdlib.h>
#include <string.h>

enum { LABEL_WIDTH = 15, VALUE_WIDTH = 10, SPREAD_WIDTH = 6 };

// In letters, of which ± takes two bytes.
static int text_width(const char *text) {
    enum { CONTINUATION_MASK = 0xc0, CONTINUATION = 0x80 };
    int width = 0;
    for (; *text; text++) {
        width += ((unsigned char)*text & CONTINUATION_MASK) != CONTINUATION;
    }
    return width;
}

// Padding is written only when something follows it, so no line ends in spaces.
struct line {
    FILE *stream;
    int owed; // spaces
};

static void line_put(struct line *line, int before, const char *text, int after) {
    line->owed += before;
    if (*text) {
        fprintf(line->stream, "%*s%s", line->owed > 0 ? line->owed : 0, "", text);
        line->owed = 0;
    }
    line->owed += after;
}

enum part { PART_NAMES, PART_FIGURES, PART_RATIOS };

static void line_write(const struct report *report, FILE *stream, const char *label, enum part part,
                       enum metric metric) {
    struct line line = {.stream = stream};
    line_put(&line, 0, label, LABEL_WIDTH - text_width(label));
    for (size_t i = 0; i < report->comparison->allocator_count; i++) {
        const char *name = report->comparison->allocators[i].name;
        struct cell cell = report_cell(report, metric, i);
        const char *text = part == PART_NAMES    ? name
                           : part == PART_RATIOS ? cell.ratio
                                                 : cell.value;
        const char *spread = part == PART_FIGURES ? cell.spread : "";
        int width = text_width(name) < VALUE_WIDTH ? VALUE_WIDTH : text_width(name) + 1;
        line_put(&line, width - text_width(text), text, 1);
        line_put(&line, 0, spread, SPREAD_WIDTH - 1 - text_width(spread));
    }
    fputc('\n', stream);
}

void table_write(const struct report *report, FILE *stream) {
    const struct comparison *comparison = report->comparison;
    char *ratio_label = text_format("  vs %s", comparison->allocators[report->baseline].name);
    line_write(report, stream, "", PART_NAMES, METRIC_WALL);
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        if (row_is_shown(report, metric)) {
            line_write(report, stream, rows[metric].label, PART_FIGURES, metric);
            if (rows[metric].compared && comparison->allocator_count > 1) {
                line_write(report, stream, ratio_label, PART_RATIOS, metric);
            }
        }
    }
    char *notes = report_notes(report);
    char *verdicts = report_verdicts(report);
    fprintf(stream, "\n%s%s%s", notes, *verdicts ? "\n" : "", verdicts);
    free(verdicts);
    free(notes);
    free(ratio_label);
}
