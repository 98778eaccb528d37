// The report as one page, which loads nothing and has no script.
#include "report.h"

#include <stdlib.h>
#include <string.h>

static const char PAGE_START[] =
    "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
    "<title>binned compare</title>\n<style>\n"
    ":root { color-scheme: light dark; --ink: #1c2128; --faint: #636c76; --rule: #d8dee4;\n"
    "  --paper: #fff; --resident: #1f6feb; --live: #bc4c00; --good: #1a7f37; --bad: #cf222e }\n"
    "@media (prefers-color-scheme: dark) { :root { --ink: #e6edf3; --faint: #9198a1;\n"
    "  --rule: #30363d; --paper: #0d1117; --resident: #58a6ff; --live: #f0883e;\n"
    "  --good: #3fb950; --bad: #ff7b72 } }\n"
    "body { font: 15px/1.45 system-ui, sans-serif; color: var(--ink); background: var(--paper);\n"
    "  max-width: 72rem; margin: 2rem auto; padding: 0 1rem }\n"
    "pre { white-space: pre-wrap; overflow-wrap: anywhere; border-left: 3px solid var(--rule);\n"
    "  padding-left: .8rem }\n"
    "p { white-space: pre-line } small, .note { color: var(--faint) }\n"
    ".wide { overflow-x: auto } table { border-collapse: collapse; width: 100% }\n"
    "th, td { text-align: right; padding: .3rem .7rem; border-bottom: 1px solid var(--rule);\n"
    "  white-space: nowrap; vertical-align: top; font-variant-numeric: tabular-nums }\n"
    "th:first-child { text-align: left } td div { font-size: 85%; color: var(--faint) }\n"
    "td .lower { color: var(--good) } td .higher { color: var(--bad) }\n"
    ".plots { display: grid; gap: 1rem; grid-template-columns: repeat(auto-fill, "
    "minmax(20rem, 1fr)) }\n"
    "figure { margin: 0 } figcaption { font-weight: 600 }\n"
    "svg text { font-size: 11px; fill: var(--faint) } svg line { stroke: var(--rule) }\n"
    "polyline { fill: none; stroke: currentColor; stroke-width: 2; stroke-linejoin: round }\n"
    "circle { fill: currentColor } polyline.live { stroke-dasharray: 5 3; stroke-width: 1.5 }\n"
    ".resident { color: var(--resident) } .live { color: var(--live) }\n"
    "</style>\n<h1>binned compare</h1>\n";

static void element_write(FILE *stream, const char *start, const char *text, const char *end) {
    char *clean = text_as_utf8(text);
    fputs(start, stream);
    for (const char *cursor = clean; *cursor; cursor++) {
        if (strchr("<>&\"'", *cursor)) {
            fprintf(stream, "&#%d;", *cursor);
        } else {
            fputc(*cursor, stream);
        }
    }
    fputs(end, stream);
    free(clean);
}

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
    fputs(PAGE_START, stream);
    paragraph_write(stream, "<pre>", report_command(report), "</pre>\n");
    if (report->comparison->load) {
        element_write(stream, "<pre>Load: ", report->comparison->load, "</pre>\n");
    }
    paragraph_write(stream, "<p>", report_verdicts(report), "</p>\n");
    figures_write(report, stream);
    paragraph_write(stream, "<p class=\"note\">", report_notes(report), "</p>\n");
    plots_write(report, stream);
    fputs("<p class=\"note\">Binned " BND_VERSION "</p>\n</html>\n", stream);
}
