// Zeroes the dirty part of a big block for calloc.
#pragma once

#include "base.h"

void clear_range(struct range dirty);
