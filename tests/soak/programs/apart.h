// These tests start servers and other people's code, and so run only under tests/soak/apart.
#pragma once

#include "tests/shim/subject.h"

#include <stdlib.h>

static inline void apart_require(void) {
    cr_assert_str_eq(getenv("USER") ?: "", "soak", "start this through tests/soak/apart");
}
