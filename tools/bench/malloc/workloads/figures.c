#include "figures.h"

#include <stdarg.h>
#include <stdio.h>

void figure_print(double value, const char *name, ...) {
    va_list arguments;
    va_start(arguments, name);
    printf("%.3f ", value);
    vprintf(name, arguments);
    va_end(arguments);
    putchar('\n');
    // Or a forked child would print it again.
    fflush(stdout);
}
