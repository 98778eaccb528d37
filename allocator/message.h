// Text output that never allocates. Lines are cut at a few hundred bytes.
#pragma once

#include "base.h"

__attribute__((format(printf, 2, 3))) void message_print(int descriptor, const char *format, ...);
// "binned: ", the message and a newline, on stderr.
__attribute__((cold, format(printf, 1, 2))) void message_warn(const char *format, ...);
#define message_fail bnd_private_fail
