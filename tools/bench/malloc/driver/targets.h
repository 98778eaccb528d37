// The project's targets, each beside what was measured.
#pragma once

#include "table.h"
#include "tools/bench/malloc/workloads/workload.h"

#include <stdio.h>

// The start-up group's yardstick.
#define EMPTY_NAME "empty"

// Prints a Markdown table. Leaves out a target whose group or rival was not run.
void targets_print(FILE *out, const struct table tables[GROUP_COUNT]);
