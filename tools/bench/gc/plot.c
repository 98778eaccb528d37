#include "plot.h"

#include "harness.h"

#include <math.h>
#include <stdio.h>

enum {
    WIDTH = 860,
    HEIGHT = 380,
    LEFT = 70,
    TOP = 44,
    PLOT_WIDTH = 750,
    PLOT_HEIGHT = 290,
    LOWEST_DECADE = 1, // of microseconds
    DECADES = 5,
    FRAMES_PER_LABEL = 500,
};

static double x_of(size_t frame) {
    return LEFT + (double)frame * PLOT_WIDTH / FRAMES;
}

static double y_of(double microseconds) {
    double decades = fmin(fmax(log10(microseconds) - LOWEST_DECADE, 0), DECADES);
    return TOP + PLOT_HEIGHT * (1 - decades / DECADES);
}

static void axes_write(FILE *file) {
    static const char *const labels[DECADES + 1] = {"10 µs", "100 µs", "1 ms",
                                                    "10 ms", "100 ms", "1 s"};
    for (int decade = 0; decade <= DECADES; decade++) {
        double y = y_of(pow(10, LOWEST_DECADE + decade));
        fprintf(file, "<path d='M%d %.0fh%d' stroke='#ddd'/>\n", LEFT, y, PLOT_WIDTH);
        fprintf(file, "<text x='%d' y='%.0f' dx='-8' dy='4' text-anchor='end'>%s</text>\n", LEFT, y,
                labels[decade]);
    }
    for (size_t frame = 0; frame <= FRAMES; frame += FRAMES_PER_LABEL) {
        fprintf(file, "<text x='%.0f' y='%d' dy='20' text-anchor='middle'>%s%zu</text>\n",
                x_of(frame), TOP + PLOT_HEIGHT, frame ? "" : "frame ", frame);
    }
}

static void series_write(FILE *file, const double *losses, const char *name, const char *colour,
                         int legend_x) {
    fprintf(file, "<path fill='none' stroke='%s' stroke-width='2.5' stroke-linecap='round' d='",
            colour);
    for (size_t frame = 0; frame < FRAMES && losses[frame] != 0; frame++) {
        fprintf(file, "M%.0f %.0fh0", x_of(frame), y_of(fabs(losses[frame])));
    }
    fprintf(file, "'/>\n<text x='%d' y='24' fill='%s'>● %s</text>\n", legend_x, colour, name);
}

bool plot_write(const char *path, const double *binned, const double *boehm) {
    FILE *file = fopen(path, "w");
    if (!file) {
        return false;
    }
    fprintf(
        file,
        "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 %d %d' font-family='sans-serif' "
        "font-size='13' fill='#333'>\n<rect width='100%%' height='100%%' fill='#fff'/>\n"
        "<text x='%d' y='24' font-weight='bold'>Time lost in each frame, 10M live objects</text>\n",
        WIDTH, HEIGHT, LEFT);
    axes_write(file);
    series_write(file, boehm, "Boehm, incremental", "#d55e00", WIDTH * 3 / 4);
    series_write(file, binned, "Binned, 500 µs budget", "#0072b2", WIDTH * 11 / 20);
    fputs("</svg>\n", file);
    return fclose(file) == 0;
}
