// What a user's compiler makes of the installed headers and libraries.
#include "fixtures.h"
#include "tests/support/shell.h"

#include <glob.h>

#define ENVIRONMENT "export PKG_CONFIG_LIBDIR=$PWD/lib/pkgconfig LD_LIBRARY_PATH=$PWD/lib; "
#define COMPILE C_COMPILER " -O1 -Wall -Wextra -Werror "

static const char *succeeded(struct shell_result result) {
    cr_assert(result.status == 0, "status %d:\n%s%s", result.status, result.out, result.err);
    return result.out;
}

static void examples_run_all(void) {
    glob_t found;
    cr_assert(glob(SOURCE_DIR "/docs/examples/*.c", 0, NULL, &found) == 0);
    for (char **path = found.gl_pathv; *path; path++) {
        succeeded(shell(ENVIRONMENT "name=$(basename %s .c) && " COMPILE
                                    "%s $(pkg-config --cflags --libs binned-objects) -o $name && "
                                    "./$name > $name.out && "
                                    "LD_PRELOAD=libbinned-malloc.so ./$name > preloaded.out && "
                                    "diff $name.out preloaded.out",
                        *path, *path));
    }
    globfree(&found);
}

Test(examples, build_from_an_installed_copy_and_run_plain_and_preloaded) {
    succeeded(shell("make -s -C " SOURCE_DIR " BUILD=" BUILD_DIR
                    " --assume-old=all --assume-old=libraries install PREFIX=$PWD"));
    examples_run_all();
    const char *first = "Ada, 30, knows Nobody\nNobody, 30, knows Ada\n";
    cr_assert_str_eq(shell("cat first.out").out, first);
    assert_contains(shell("cat game.out").out,
                    "Bat7 falls\nits place in the cave is empty\nCave unloads\n");

    struct shell_result verified = shell(ENVIRONMENT "BINNED_VERIFY=1 ./interpreter");
    cr_assert_str_eq(succeeded(verified), "17711\n1250025000\n");
    cr_assert_str_eq(shell("cat interpreter.out").out, verified.out);
    cr_assert(verified.err[0] != '0', "%s", verified.err);

    cr_assert_str_eq(succeeded(shell(ENVIRONMENT COMPILE SOURCE_DIR
                                     "/docs/examples/first.c -static -o static "
                                     "$(pkg-config --cflags --libs --static binned-objects) && "
                                     "./static")),
                     first);
    cr_assert_str_empty(
        shell("{ nm -D lib/libbinned-objects.so; nm -g lib/libbinned-objects.a; } | "
              "grep ' [BDRT] ' | grep -v ' bnd_'")
            .out);
}

static struct shell_result statement_compile(const char *compiler, const char *statement) {
    return shell("cat > user <<'END'\n"
                 "#include <binned/objects.h>\n"
                 "BND_CLASS(A, bnd_object, BND_REF(B, b), BND_STRING(text),\n"
                 "          BND_ARRAY(BND_REF(B, many)));\n"
                 "BND_CLASS(B, A);\n"
                 "BND_CLASS(C, B);\n"
                 "void use(A *a, B *b, C *c, int *n) { %s; }\n"
                 "END\n"
                 "%s -S -I" SOURCE_DIR "/allocator/include -I" SOURCE_DIR
                 "/objects/include -I" SOURCE_DIR "/gc/include user",
                 statement, compiler);
}

Test(declarations, mistakes_do_not_compile) {
    const char *compilers[] = {"cc -xc -std=c11", "c++ -xc++"};
    const char *mistakes[] = {
        "a->b = b",
        "a->many.items[0] = b",
        "a->text = \"\"",
        "bnd_set(a, b, a)",
        "bnd_set(a, b, n)",
        "bnd_set(a, b->base.b, b)",
        "bnd_set(a, many.items[0]->base.b, b)",
        "bnd_set(a, text, \"\")",
        "bnd_refs_push(a, many, a)",
        "bnd_array_push(a, many, b)",
        "} BND_CLASS(D, A, BND_VALUE(B *, unregistered)); void more(void) {",
    };
    for (size_t language = 0; language < 2; language++) {
        succeeded(statement_compile(
            compilers[language],
            "bnd_set(a, many.items[a->many.count - 1], c); bnd_refs_push(c, base.base.many, b);"
            "} BND_CLASS(D, A, BND_VALUE(float[2], v, {1, 2}));"
            "void more(void) {"));
        for (size_t index = 0; index < sizeof mistakes / sizeof *mistakes; index++) {
            cr_assert(statement_compile(compilers[language], mistakes[index]).status != 0, "%s: %s",
                      compilers[language], mistakes[index]);
        }
    }
}
