// The program that the tests profile. Its argument names a scenario.
#pragma once

#include "tests/support/scenario.h"

#include <binned/profile.h>
#include <err.h>
#include <stdio.h>
#include <stdlib.h>

extern void *volatile kept; // so that no allocation looks unused

// Keeps the compiler from merging functions that are alike, or cloning them under other names.
#ifdef __clang__
#define SITE __attribute__((noinline)) static
#else
#define SITE __attribute__((noipa)) static
#endif

#define REQUIRE(condition) \
    ((condition) ? (void)0 : errx(EXIT_FAILURE, "line %d: %s", __LINE__, #condition))
