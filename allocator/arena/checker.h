// Tells AddressSanitizer and Valgrind which bytes a program may touch. Both are found at run time,
// so the ordinary build of the library serves them.
#pragma once

#include "request.h"

enum checker_presence { CHECKER_UNKNOWN, CHECKER_ABSENT, CHECKER_PRESENT };
extern HIDDEN _Atomic enum checker_presence checker_presence;
bool checker_look(void);

INLINE bool checker_is_present(void) {
    return unlikely(relaxed_load(&checker_presence) != CHECKER_ABSENT) && checker_look();
}

INLINE void checker_allow(uintptr_t start, size_t size) {
    if (checker_is_present()) {
        bnd_private_checker_allow((const void *)start, size);
    }
}

INLINE void checker_forbid(struct range range) {
    if (checker_is_present()) {
        bnd_private_checker_forbid((const void *)range.start, range_size(range));
    }
}

// Frees a block of which parts are forbidden. The heap knows nothing of checkers.
void checker_free(void *block, size_t size);
