// Draws what each frame lost, for Binned and Boehm, as SVG.
#pragma once

#include <stdbool.h>

// Each array has FRAMES microseconds, with 0 for a frame that was not run. Returns false if the
// file could not be written.
bool plot_write(const char *path, const double *binned, const double *boehm);
