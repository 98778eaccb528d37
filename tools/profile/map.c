#include "map.h"

#include <binned/private.h>
#include <inttypes.h>
#include <math.h>

enum {
    COLUMNS_LEAST = 64,
    COLUMNS_MOST = 256,
    WIDTH = 1024,      // of the squares together, in pixels; the map is at most half as high
    LABEL_WIDTH = 100, // for an address
    LABEL_HEIGHT = 14,
    POOL_SHADES = 5,
};

const char MAP_STYLE[] =
    ".map { min-width: 50rem } .map text { font: 11px monospace; fill: var(--faint) }\n"
    ".map rect { fill: currentColor } .map g:hover rect { stroke: var(--ink) }\n"
    ".legend span { white-space: nowrap; margin-right: 1rem }\n"
    ".legend i::before { content: '\\25a0\\a0'; font-style: normal; font-size: 130% }\n"
    ".pool0 { color: #d7301f } .pool1 { color: #fc8d59 } .pool2 { color: #e9c46a }\n"
    ".pool3 { color: #74add1 } .pool4 { color: #2b6cb0 } .blocks { color: #6e7781 }\n"
    ".lent { color: #2da44e } .free { color: #b083f0 } .released { color: var(--rule) }\n";

// The least share in use for each shade of pool: finer at the bottom, where the trouble is.
static const double SHADE_FLOORS[POOL_SHADES] = {0, 0.1, 0.25, 0.5, 0.75};

static const struct {
    const char *style, *name;
} kinds[KIND_COUNT] = {
    [KIND_POOL] = {"pool", "pools"},
    [KIND_BLOCKS] = {"blocks", "big blocks"},
    [KIND_LENT] = {"lent", "objects"},
    [KIND_FREE] = {"free", "free"},
};

struct square {
    double units[KIND_COUNT];
    double used, resident; // bytes
    double pool_used;      // the part of `used` that is in pools
    double block_size;     // of the last pool
};

struct canvas {
    uint64_t columns;
    uint64_t span;       // units to a square
    uint64_t rows_drawn; // rows of addresses with nothing in them are left out
    FILE *stream;
};

static uint64_t rows_count(const struct memory *memory, uint64_t row_units) {
    uint64_t count = 0, next = 0; // the first row that has not been counted
    for (size_t i = 0; i < memory->run_count; i++) {
        uint64_t first = memory->runs[i].first / row_units;
        uint64_t end = (memory->runs[i].end - 1) / row_units + 1;
        count += end - (first > next ? first : next);
        next = end;
    }
    return count;
}

// Smaller squares first, so that each pool keeps its own for as long as it can be seen.
static struct canvas canvas_fit(const struct memory *memory, FILE *stream) {
    struct canvas canvas = {.columns = COLUMNS_LEAST, .span = 1, .stream = stream};
    while (rows_count(memory, canvas.columns * canvas.span) > canvas.columns / 2) {
        *(canvas.columns < COLUMNS_MOST ? &canvas.columns : &canvas.span) *= 2;
    }
    return canvas;
}

static void square_write(const struct canvas *canvas, const struct square *square, uint64_t index) {
    enum kind kind = 0;
    double size = 0;
    for (enum kind other = 0; other < KIND_COUNT; other++) {
        kind = square->units[other] > square->units[kind] ? other : kind;
        size += square->units[other] * BND_PRIVATE_UNIT_SIZE;
    }
    if (size == 0) {
        return;
    }
    FILE *stream = canvas->stream;
    fprintf(stream, "<g class=\"%s", kinds[kind].style);
    if (kind == KIND_POOL) {
        double share = square->pool_used / (square->units[kind] * BND_PRIVATE_UNIT_SIZE);
        int shade = POOL_SHADES - 1;
        while (share < SHADE_FLOORS[shade]) {
            shade--;
        }
        fprintf(stream, "%d", shade);
    }
    fprintf(stream, "\"><title>0x%" PRIx64 ": ", index * canvas->span << BND_PRIVATE_UNIT_SHIFT);
    if (kind == KIND_POOL && canvas->span == 1) {
        fprintf(stream, "pool of %.0f-byte blocks", square->block_size);
    } else {
        fprintf(stream, "%s%s", canvas->span == 1 ? "" : "mostly ", kinds[kind].name);
    }
    fprintf(stream, ", %s in use, %s resident</title>", BYTES_TEXT(square->used),
            BYTES_TEXT(square->resident));
    int pitch = WIDTH / (int)canvas->columns, side = pitch - 1;
    int x = LABEL_WIDTH + (int)(index % canvas->columns) * pitch;
    int y = (int)canvas->rows_drawn * pitch;
    int filled = (int)ceil(side * square->resident / size);
    if (filled < side) {
        fprintf(stream, "<rect class=\"released\" x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\"/>",
                x, y, side, side - filled);
    }
    if (filled > 0) {
        fprintf(stream, "<rect x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\"/>", x,
                y + side - filled, side, filled);
    }
    fputs("</g>\n", stream);
}

// `run` moves past the runs that end before the square does.
static struct square square_measure(const struct run **run, const struct run *last, uint64_t first,
                                    uint64_t end) {
    struct square square = {0};
    for (; *run <= last && (*run)->first < end; ++*run) {
        const struct run *at = *run;
        double units =
            (double)((at->end < end ? at->end : end) - (at->first > first ? at->first : first));
        square.units[at->kind] += units;
        square.used += units * at->used;
        square.resident += units * at->resident;
        square.pool_used += at->kind == KIND_POOL ? units * at->used : 0;
        square.block_size = at->block_size;
        if (at->end > end) {
            break;
        }
    }
    return square;
}

static void rows_write(struct canvas *canvas, const struct memory *memory) {
    const struct run *run = memory->runs, *last = memory->runs + memory->run_count - 1;
    int pitch = WIDTH / (int)canvas->columns;
    int label_room = 0; // the first y that is free of labels
    for (uint64_t row = 0; run <= last; row++, canvas->rows_drawn++) {
        uint64_t row_units = canvas->columns * canvas->span;
        row = run->first / row_units > row ? run->first / row_units : row;
        int y = (int)canvas->rows_drawn * pitch;
        if (y >= label_room) {
            fprintf(canvas->stream, "<text y=\"%d\" dy=\".9em\">0x%" PRIx64 "</text>\n", y,
                    row * row_units << BND_PRIVATE_UNIT_SHIFT);
            label_room = y + LABEL_HEIGHT;
        }
        for (uint64_t i = row * canvas->columns; i < (row + 1) * canvas->columns; i++) {
            struct square square =
                square_measure(&run, last, i * canvas->span, (i + 1) * canvas->span);
            square_write(canvas, &square, i);
        }
    }
}

static void legend_write(FILE *stream) {
    fputs("<p class=\"legend\"><span>Pools in use:</span> ", stream);
    for (int shade = 0; shade < POOL_SHADES; shade++) {
        fprintf(stream, "<span><i class=\"pool%d\"></i>%.0f to %.0f%%</span> ", shade,
                SHADE_FLOORS[shade] * 100,
                shade + 1 < POOL_SHADES ? SHADE_FLOORS[shade + 1] * 100 : 100);
    }
    for (enum kind kind = KIND_POOL + 1; kind < KIND_COUNT; kind++) {
        fprintf(stream, "<span><i class=\"%s\"></i>%s</span> ", kinds[kind].style,
                kinds[kind].name);
    }
    fputs("<span><i class=\"released\"></i>not resident</span></p>\n", stream);
}

void map_write(const struct memory *memory, FILE *stream) {
    if (!memory->run_count) {
        return;
    }
    struct canvas canvas = canvas_fit(memory, stream);
    fprintf(
        stream,
        "<h2>Address space</h2>\n<div class=\"note\">Each square is %s, filled as high as it is "
        "resident. Point at one for its figures.</div>\n",
        BYTES_TEXT((double)canvas.span * BND_PRIVATE_UNIT_SIZE));
    legend_write(stream);
    uint64_t height = rows_count(memory, canvas.columns * canvas.span) * (WIDTH / canvas.columns);
    fprintf(stream,
            "<div class=\"wide\"><svg class=\"map\" role=\"img\" aria-label=\"Map of the heap\" "
            "viewBox=\"0 0 %d %" PRIu64 "\">\n",
            LABEL_WIDTH + WIDTH, height + LABEL_HEIGHT);
    rows_write(&canvas, memory);
    fputs("</svg></div>\n", stream);
}
