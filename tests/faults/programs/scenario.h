// A scenario is run again and again, each time with another of its calls failing.
// It must free all that it makes.
#pragma once

#include "tests/allocator/heap_check.h"
#include "tests/allocator/memory.h"
#include "tests/shim/check.h"
#include "tests/support/scenario.h"

#include <errno.h>

// The expression may be false once, with ENOMEM and a sound heap. Memory then comes back, and it
// must be true.
#define INSIST(...)                                     \
    while (errno = 0, !(__VA_ARGS__)) {                 \
        failure_note(__FILE__, __LINE__, #__VA_ARGS__); \
    }
void failure_note(const char *file, int line, const char *expression);

// The kernel is seldom asked, but could refuse behind any allocation. From here on, each bnd_ call
// that allocates counts as a call to fail.
void allocations_fail_too(void);
// Nothing fails, or counts, between these two.
void faults_pause(void);
void faults_resume(void);
// Whether just one call fails in this run.
bool fault_is_single(void);
