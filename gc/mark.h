// The marking phase.
#pragma once

#include "gc/budget.h"

bool mark_step(struct budget *budget);
