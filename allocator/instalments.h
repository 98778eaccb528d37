// Spreads a big release over the slow paths that follow, so that no one call stalls for all of it.
#pragma once

#include "footprint.h"

// Replaces a smaller debt.
void instalments_owe(enum idle_kind kind, size_t bytes);
// Releases a part of what is owed, and returns the bytes that pools gave. `time` is in
// milliseconds.
size_t instalments_pay(uint64_t time);
