// The linker sends the allocator's calls of the OS boundary through here, where they can be failed.
#include "memory.h"
#include "model.h"

#include "allocator/os.h"
#include "heap_check.h"

#include <criterion/criterion.h>
#include <errno.h>
#include <sys/wait.h>
#include <unistd.h>

static _Atomic size_t calls;
static size_t first_failure = SIZE_MAX;
static size_t failure_period = SIZE_MAX;

static bool fails(void) {
    size_t call = calls++;
    return call >= first_failure && (call - first_failure) % failure_period == 0;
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

// Reaches every one of the calls above.
static void use_each_call(void) {
    char *block = NULL;
    for (size_t size = 64; size <= 128 * MIB; size *= 8) {
        char *grown = bnd_realloc(block, size);
        REQUIRE(grown ? !block || *grown == 1 : errno == ENOMEM);
        block = grown ? grown : block;
        char *zeroed = bnd_calloc(size, 1);
        REQUIRE(!zeroed || (!zeroed[0] && !zeroed[size / 2] && !zeroed[size - 1]));
        if (zeroed && block) {
            *block = zeroed[0] = zeroed[size / 2] = zeroed[size - 1] = 1;
        } else if (block) {
            *block = 1;
        }
        bnd_free(zeroed);
    }
    // Too big for the room behind it, so it moves.
    char *moved = bnd_realloc(block, 4100 * MIB);
    void *small[200];
    for (size_t index = 0; index < COUNT_OF(small); index++) {
        small[index] = bnd_malloc(4096);
    }
    for (size_t index = 0; index < COUNT_OF(small); index++) {
        bnd_free(small[index]);
    }
    bnd_free(moved ? moved : block);
    bnd_trim();
}

Test(faults, each_call_fails_in_turn) {
    enum { NOT_REACHED = 3 };
    size_t turn = 0;
    for (int status = 0; WEXITSTATUS(status) != NOT_REACHED; turn++) {
        pid_t child = fork();
        if (!child) {
            first_failure = calls + turn;
            use_each_call();
            bool reached = calls > first_failure;
            heap_check();
            REQUIRE(stats_now().in_use == 0 && bnd_malloc(40 * MIB) && bnd_malloc(100));
            _exit(reached ? 0 : NOT_REACHED);
        }
        cr_assert_eq(waitpid(child, &status, 0), child);
        cr_assert(WIFEXITED(status), "call %zu", turn);
    }
    cr_assert_gt(turn, 20);
}

Test(faults, every_third_call_fails_under_the_model) {
    first_failure = 0;
    failure_period = 3;
    cr_assert(bnd_option_set("release", "eager"));
    model_run((struct model_plan){6, 3, 4, 8000, 80 * MIB, true});
    cr_assert_gt(calls, 1000);
    first_failure = SIZE_MAX;
    cr_assert_eq(model_run((struct model_plan){7, 1, 1, 8000, 80 * MIB, false}), 0);
}
