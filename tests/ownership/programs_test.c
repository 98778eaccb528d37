// What needs a process of its own: races, messages and compile errors.
#include "tests/arena/support.h"
#include "tests/support/shell.h"

#include <signal.h>

#define PROGRAM BUILD_DIR "/tests/ownership-"
#define INCLUDES                                                                         \
    " -I" SOURCE_DIR "/allocator/include -I" SOURCE_DIR "/objects/include -I" SOURCE_DIR \
    "/gc/include "

// ThreadSanitizer cannot cope with as much address randomisation as newer kernels use.
static void race(const char *program) {
    struct shell_result run = shell("setarch -R %s", program);
    cr_assert(run.status == 0 && !*run.err, "%s%s", run.out, run.err);
}

Test(races, pin_against_release_is_clean) {
    race(PROGRAM "races");
}

Test(races, are_clean_above_the_ordinary_libraries) {
    race(PROGRAM "races-as-user");
}

Test(misuse, stops_with_a_message) {
    static const char *const cases[][2] = {
        {"overflow", "overflowed"},
        {"pin_overflow", "overflowed"},
        {"weak_overflow", "overflowed"},
        {"counted_overflow", "overflowed"},
        {"below_zero", "went below zero"},
        {"counted_below_zero", "went below zero"},
        {"copy_of_the_dead", "after its last release"},
        {"null", "must not be null is empty: tests/ownership/programs/misuse.c:"},
        {"no_memory", "out of memory: shared Node from tests/ownership/programs/misuse.c:"},
    };
    for (size_t index = 0; index < sizeof cases / sizeof *cases; index++) {
        struct shell_result run = shell(PROGRAM "misuse %s", cases[index][0]);
        cr_expect(run.status == 128 + SIGABRT && strstr(run.err, cases[index][1]), "%s: %s",
                  cases[index][0], run.err);
    }
}

Test(census, lists_what_is_alive_by_file_and_line) {
    const char *list = "binned: still alive at exit:\n"
                       "binned:       1 counted Node from leaks.c:104\n"
                       "binned:       2 shared Node from leaks.c:101\n"
                       "binned:       1 unique Number from leaks.c:105\n";
    cr_assert_str_eq(shell("BINNED_LIST_ALIVE=on " PROGRAM "misuse leak").err, list);
    cr_assert_str_eq(shell(PROGRAM "misuse switch_on_and_leak").err, list);
    cr_assert_str_empty(shell("BINNED_LIST_ALIVE=on " PROGRAM "misuse nothing").err);
    cr_assert_str_empty(shell(PROGRAM "misuse leak").err);
}

static int compile(const char *statement) {
    return shell("echo 'typedef struct { int x; } A; typedef struct { int x; } B;"
                 "BND_SHARED_TYPE(A); BND_SHARED_TYPE(B); void end_b(B *);"
                 "void f(A_shared a, A_weak weak, A_nonnull sure, B *b) { %s; }' | " C_COMPILER
                 " -Werror -fsyntax-only -x c" INCLUDES
                 "-include binned/ownership.h -include binned/arena.h -",
                 statement)
        .status;
}

Test(types, keep_mistakes_from_compiling) {
    static const char *const mistakes[] = {
        "B_shared other = bnd_shared_copy(a)",
        "weak.ptr->x = 1",
        "sure = a",
        "bnd_move(&sure)",
        "bnd_shared_adopt(A, a.ptr, end_b)",
        "bnd_shared_from_this(A, a.ptr)",
        "bnd_counted_release(b)",
        "BND_POOL(A) pool = {0}; bnd_pool_free(&pool, b)",
    };
    cr_assert_eq(compile("bnd_shared_adopt(B, b, end_b); a = bnd_move(&a)"), 0);
    for (size_t index = 0; index < sizeof mistakes / sizeof *mistakes; index++) {
        cr_expect_neq(compile(mistakes[index]), 0, "%s", mistakes[index]);
    }
}

static const char *example_output(const char *name) {
    struct shell_result run =
        shell(C_COMPILER " -std=c11 -Wall -Wextra -Werror" INCLUDES SOURCE_DIR
                         "/docs/examples/%s.c " BUILD_DIR "/libbinned-objects.a " BUILD_DIR
                         "/libbinned.a && BINNED_LIST_ALIVE=on ./a.out",
              name);
    cr_assert(run.status == 0 && !*run.err, "%s", run.err);
    return run.out;
}

Test(examples, print_what_they_promise) {
    cr_assert_str_eq(example_output("arenas"),
                     "primes: 2 3 5 7 11 13 17 19\n"
                     "a guess takes the arena to 8032 bytes, and undoing it to 32\n"
                     "unpacked the cave\n976 bytes of the budget are left\n"
                     "frame 1 follows nothing\nframe 2 follows frame 1\nframe 3 follows frame 2\n"
                     "sparks: 3\nsparks: 2\nsparks: 1\nscores run from 1 to 100000\n");
    cr_assert_str_eq(example_output("ownership"),
                     "drawing grass, which has 2 owners\nthe cache has grass\nunloading grass\n"
                     "the cache has nothing\nthe log holds 8 bytes\nuploading 12 triangles\n"
                     "the ID finds its mesh\nunloading 12 triangles\nthe ID finds nothing\n");
    cr_assert_str_eq(example_output("shared_and_collected"),
                     "the creak has 2 owners\nthe door stands\nthe creak has 1 owner\n"
                     "the creak is unloaded\nthe door is gone\n");
}
