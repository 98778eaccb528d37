#include "page.h"

#include "text.h"

#include <stdlib.h>
#include <string.h>

static const char PAGE_START[] =
    "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
    "<style>\n"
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
    "th:first-child { text-align: left } td div { font-size: 85%; color: var(--faint) }\n";

void element_write(FILE *stream, const char *start, const char *text, const char *end) {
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

void page_begin(FILE *stream, const char *title, const char *style) {
    fprintf(stream, "%s%s</style>\n", PAGE_START, style);
    element_write(stream, "<title>", title, "</title>\n");
    element_write(stream, "<h1>", title, "</h1>\n");
}

void page_end(FILE *stream) {
    fputs("<p class=\"note\">Binned " BND_VERSION "</p>\n</html>\n", stream);
}
