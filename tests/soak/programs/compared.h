// Programs that print the same on the shim as on glibc, with and without the profiler.
#pragma once

#include "apart.h"

#define COMPARED(name)                            \
    static void name##_compare(void);             \
    Test(plain, name, .init = apart_require) {    \
        name##_compare();                         \
    }                                             \
    Test(profiled, name, .init = apart_require) { \
        profiles_ask();                           \
        name##_compare();                         \
        profiles_expect_readable();               \
    }                                             \
    static void name##_compare(void)

void profiles_ask(void);
void profiles_expect_readable(void);

// For a process that prints no statistics at its end. In a script, this reads its heap as it runs.
#define LOOK_INTO(pid) \
    "{ " BUILD_DIR "/binned stat --json " pid " >> ../stats/seen 2> /dev/null || true; }"
// One that was looked into had Binned as its malloc, and a peak above this size.
void expect_seen(int kibibytes);
