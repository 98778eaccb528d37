// The report as one page.
#include "report.h"

#include "tools/common/page.h"

#include <stdlib.h>

static const char STYLE[] =
    "td .lower { color: var(--good) } td .higher { color: var(--bad) }\n"
    ".plots { display: grid; gap: 1rem; grid-template-columns: repeat(auto-fill, "
    "minmax(20rem, 1fr)) }\n"
    "figure { margin: 0 } figcaption { font-weight: 600 }\n"
    "svg text { font-size: 11px; fill: var(--faint) } svg line { stroke: var(--rule) }\n"
    "polyline { fill: none; stroke: currentColor; stroke-width: 2; stroke-linejoin: round }\n"
    "circle { fill: currentColor } polyline.live { stroke-dasharray: 5 3; stroke-width: 1.5 }\n"
    ".resident { color: var(--resident) } .live { color: var(--live) }\n";

static void paragraph_write(FILE *stream, const char *start, char *owned_text, const char *end) {
    element_write(stream, start, owned_text, end);
    free(owned_text);
}

static void row_write(const struct report *report, enum metric metric, FILE *stream) {
    static const char *const classes[] = {[STANDING_UNKNOWN] = "unknown",
                                          [STANDING_NOISE] = "noise",
                                          [STANDING_LOWER] = "lower",
                                          [STANDING_HIGHER] = "higher"};
    fprintf(stream, "<tr><th scope=\"row\">%s</th>", rows[metric].label);
    for (size_t i = 0; i < report->comparison->allocator_count; i++) {
        struct cell cell = report_cell(report, metric, i);
        fprintf(stream, "<td>%s <small>%s</small><div class=\"%s\">%s</div></td>", cell.value,
                cell.spread, classes[report_standing(report, metric, i, report->baseline)],
                cell.ratio);
    }
    fputs("</tr>\n", stream);
}

static void figures_write(const struct report *report, FILE *stream) {
    const struct comparison *comparison = report->comparison;
    element_write(stream, "<div class=\"wide\"><table>\n<tr><td><small>Ratios to ",
                  comparison->allocators[report->baseline].name, "</small></td>");
    for (size_t i = 0; i < comparison->allocator_count; i++) {
        element_write(stream, "<th scope=\"col\">", comparison->allocators[i].name, "</th>");
    }
    fputs("</tr>\n", stream);
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        if (row_is_shown(report, metric)) {
            row_write(report, metric, stream);
        }
    }
    fputs("</table></div>\n", stream);
}

static void plots_write(const struct report *report, FILE *stream) {
    const struct comparison *comparison = report->comparison;
    fputs("<h2>Memory over time</h2>\n<p><b class=\"resident\">Resident</b> (solid) in the median "
          "run; the dot marks its end.",
          stream);
    if (!comparison->skip_live) {
        fputs(
            " <b class=\"live\">Live</b> (dashed) in a run of its own, scaled to the same length.",
            stream);
    }
    fputs("</p>\n<div class=\"plots\">\n", stream);
    for (size_t i = 0; i < comparison->allocator_count; i++) {
        element_write(stream, "<figure><figcaption>", comparison->allocators[i].name,
                      "</figcaption>\n");
        plot_write(report, i, stream);
        fputs("</figure>\n", stream);
    }
    fputs("</div>\n", stream);
}

void html_write(const struct report *report, FILE *stream) {
    page_begin(stream, "binned compare", STYLE);
    paragraph_write(stream, "<pre>", report_command(report), "</pre>\n");
    if (report->comparison->load) {
        element_write(stream, "<pre>Load: ", report->comparison->load, "</pre>\n");
    }
    paragraph_write(stream, "<p>", report_verdicts(report), "</p>\n");
    figures_write(report, stream);
    paragraph_write(stream, "<p class=\"note\">", report_notes(report), "</p>\n");
    plots_write(report, stream);
    page_end(stream);
}
