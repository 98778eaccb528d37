// The program that the tests profile. Its argument names a scenario.
#pragma once

#include <binned/profile.h>
#include <err.h>
#include <stdio.h>
#include <stdlib.h>

struct scenario {
    const char *name;
    void (*run)(void);
    struct scenario *next;
};

extern struct scenario *scenarios;
extern void *volatile kept; // so that no allocation looks unused

#define SCENARIO(name)                                             \
    static void name(void);                                        \
    __attribute__((constructor)) static void name##_enlist(void) { \
        static struct scenario scenario = {#name, name, NULL};     \
        scenario.next = scenarios;                                 \
        scenarios = &scenario;                                     \
    }                                                              \
    static void name(void)

// Keeps the compiler from merging functions that are alike, or cloning them under other names.
#ifdef __clang__
#define SITE __attribute__((noinline)) static
#else
#define SITE __attribute__((noipa)) static
#endif

#define REQUIRE(condition) \
    ((condition) ? (void)0 : errx(EXIT_FAILURE, "line %d: %s", __LINE__, #condition))
