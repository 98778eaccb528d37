// Files that the user names for a result. "-" is standard output.
#pragma once

#include <stdbool.h>
#include <stdio.h>

bool output_is_standard(const char *path);
// Exits with a message unless the file could be written. Leaves what it holds.
void output_check(const char *path);
// May return NULL, which output_close reports.
FILE *output_open(const char *path);
// Returns false, after a message, unless all was written.
bool output_close(FILE *file, const char *path);

bool paths_same_file(const char *a, const char *b);
