// Lists the blocks that an exact profile still has at exit.
#pragma once

#include "snapshot.h"

// Writes each stack but the runtime's and those with a caller that fits a pattern in `ignored`.
// Returns what it wrote in all.
struct amounts leaks_list(const struct snapshot *snapshot, const char *const *ignored,
                          FILE *stream);
// "96 bytes in 2 blocks"
void leaks_amount_write(struct amounts amounts, FILE *stream);
// Whether the program has a malloc of its own that has kept every block from the profile.
bool leaks_are_hidden(const struct snapshot *snapshot);
