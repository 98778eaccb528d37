#include "findings.h"

#include "map.h"
#include "tools/common/page.h"

#include <stdlib.h>

static const char STYLE[] =
    "h2 { margin: 2rem 0 .3rem } .grid th:first-child { text-align: right }\n"
    ".grid .name { text-align: left; width: 100%; min-width: 16rem; white-space: normal;\n"
    "  overflow-wrap: anywhere }\n"
    "summary { cursor: pointer } details pre { font-size: 85%; margin: .4rem 0 }\n"
    ".summary, .trouble { overflow-wrap: anywhere } .trouble { color: var(--bad) }\n";

void findings_write_page(const struct findings *findings, const struct memory *memory,
                         const char *notes, FILE *stream) {
    char *style = text_format("%s%s", STYLE, MAP_STYLE);
    page_begin(stream, "binned report", style);
    free(style);
    element_write(stream, "<p class=\"summary\">", findings->summary, "</p>\n");
    if (*notes) {
        element_write(stream, "<p class=\"trouble\">", notes, "</p>\n");
    }
    map_write(memory, stream);
    for (size_t i = 0; i < findings->grid_count; i++) {
        grid_write_html(&findings->grids[i], stream);
    }
    page_end(stream);
}
