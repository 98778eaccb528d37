// The linker sends the allocator's calls of the OS boundary through here, where they can be failed.
// tests/faults fails them one at a time.
#include "memory.h"
#include "model.h"

#include "allocator/os.h"

#include <criterion/criterion.h>
#include <errno.h>

static _Atomic size_t calls;
static bool is_failing;

static bool fails(void) {
    return is_failing && calls++ % 3 == 0;
}

#define FALLIBLE(type, name, failure, parameters, arguments)  \
    type __real_##name parameters;                            \
    type __wrap_##name parameters;                            \
    type __wrap_##name parameters {                           \
        return fails() ? (failure) : __real_##name arguments; \
    }

// NOLINTBEGIN(bugprone-macro-parentheses)
FALLIBLE(uintptr_t, os_map, 0, (size_t size, size_t alignment, uintptr_t hint),
         (size, alignment, hint))
FALLIBLE(void *, os_map_metadata, NULL, (size_t size, size_t alignment), (size, alignment))
FALLIBLE(bool, os_unmap, false, (struct range range), (range))
FALLIBLE(int, os_extend, ENOMEM, (struct range range, size_t size), (range, size))
FALLIBLE(bool, os_remap, false, (struct range from, struct range to), (from, to))
FALLIBLE(bool, os_discard, false, (struct range range), (range))
FALLIBLE(bool, os_populate, false, (struct range range), (range))
FALLIBLE(bool, os_advise_huge, false, (struct range range, bool wanted), (range, wanted))
// NOLINTEND(bugprone-macro-parentheses)

Test(faults, every_third_call_fails_under_the_model) {
    is_failing = true;
    cr_assert(bnd_option_set("release", "eager"));
    model_run((struct model_plan){6, 3, 4, 8000, 80 * MIB, true});
    cr_assert_gt(calls, 1000);
    is_failing = false;
    cr_assert_eq(model_run((struct model_plan){7, 1, 1, 8000, 80 * MIB, false}), 0);
}
