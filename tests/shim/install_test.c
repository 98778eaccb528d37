// `make install`, and building on what it installs.
#include "subject.h"

#include <binned/malloc.h>
#include <stdlib.h>
#include <string.h>

// The build is up to date; were it not, tests that run beside this one would see it change.
#define MAKE \
    "make -s -C " SOURCE_DIR " BUILD=" BUILD_DIR " --assume-old=all --assume-old=libraries "
#define INSTALL MAKE "install "
#define CMAKE "CC='" C_COMPILER "' cmake -S " SOURCE_DIR "/tests/package/cmake -B user "

// Compiled from source, so that the installed headers are the ones in use.
static void build_with_pkg_config(const char *environment, const char *query, const char *flags) {
    must("export %s; " C_COMPILER " -D_GNU_SOURCE -fno-builtin -iquote " SOURCE_DIR " " SOURCE_DIR
         "/tests/shim/programs/one_heap.c " SOURCE_DIR "/tests/shim/programs/heap_view.c "
         "$(pkg-config --cflags --libs %s) %s -o user",
         environment, query, flags);
}

Test(install, programs_build_on_a_prefix) {
    must(INSTALL "PREFIX=$PWD/prefix");
    const char *environment = "PKG_CONFIG_LIBDIR=$PWD/prefix/lib/pkgconfig";
    cr_assert_str_eq(must("%s pkg-config --modversion binned binned-malloc", environment),
                     BND_VERSION "\n" BND_VERSION "\n");

    build_with_pkg_config(environment, "binned", "");
    must("LD_LIBRARY_PATH=prefix/lib ./user linked");
    cr_assert(strstr(must("objdump -p user"), " libbinned.so.0\n"));

    build_with_pkg_config(environment, "binned-malloc", "");
    must("LD_LIBRARY_PATH=prefix/lib ./user linked malloc");

    build_with_pkg_config(environment, "--static binned", "-static");
    must("./user linked");
}

// Ubuntu's compiler passes --as-needed, which drops a library that the program's own code never
// calls.
Test(install, the_shim_stays_linked_to_a_program_that_never_names_malloc) {
    must(INSTALL "PREFIX=$PWD/prefix");
    must("echo 'int main(void) { return 0; }' | " C_COMPILER " -xc - -Wl,--as-needed -o user "
         "$(PKG_CONFIG_LIBDIR=prefix/lib/pkgconfig pkg-config --libs binned-malloc)");
    must("BINNED_STATS_FILE=stats LD_LIBRARY_PATH=prefix/lib ./user && test -s stats.*");
}

Test(install, destdir_stages_a_package) {
    must("umask 077; " INSTALL "PREFIX=$PWD/prefix DESTDIR=$PWD/stage");
    must("test ! -e prefix");
    cr_assert_str_empty(must("grep -r stage stage/$PWD/prefix/lib/pkgconfig; "
                             "find stage -lname '*stage*'"));
    cr_assert_str_empty(must("cd stage/$PWD/prefix && find . -mindepth 1 ! -perm -o=r"));

    must("mv stage/$PWD/prefix prefix");
    cr_assert_str_empty(must("find stage ! -type d"));
    FOR_WORDS(file, "bin/binned", "include/binned/malloc.h", "lib/libbinned.a",
              "lib/libbinned.so." BND_VERSION, "lib/libbinned-malloc.so." BND_VERSION) {
        must("test -s prefix/%s", file);
    }
    build_with_pkg_config("PKG_CONFIG_LIBDIR=$PWD/prefix/lib/pkgconfig", "binned-malloc", "");
    must("LD_LIBRARY_PATH=prefix/lib ./user linked malloc");
    struct shell_result compared =
        shell("prefix/bin/binned compare --runs 1 --only binned -- prefix/bin/binned --version");
    cr_assert(!compared.status && !strstr(compared.err, "cannot find"), "%s", compared.err);
}

Test(install, uninstall_removes_all_of_it_and_nothing_else) {
    must("mkdir -p 'a b/lib' && touch 'a b/lib/libbinned-other.so'");
    must(INSTALL "PREFIX=\"$PWD/a b\"");
    must("eval set -- $(PKG_CONFIG_LIBDIR='a b/lib/pkgconfig' pkg-config --cflags binned) && "
         "test -s \"${1#-I}/binned/malloc.h\"");
    must(MAKE "uninstall PREFIX=\"$PWD/a b\" && " MAKE "uninstall PREFIX=\"$PWD/a b\"");
    cr_assert_str_eq(must("find . ! -type d -o -iname '*binned*'"),
                     "./a b/lib/libbinned-other.so\n");
}

Test(install, cmake_finds_a_prefix_that_was_moved) {
    must(MAKE "install-libraries PREFIX=$PWD/old LIBDIR=$PWD/old/lib/deep && mv old 'new one'");
    must(CMAKE "\"-DBinned_DIR=$PWD/new one/lib/deep/cmake/Binned\" && cmake --build user");
    FOR_WORDS(target, "objects", "objects_static", "binned", "binned_static") {
        cr_assert_str_not_empty(must("user/%s", target));
        cr_assert_eq(!strstr(must("objdump -p user/%s", target), " libbinned"),
                     !!strstr(target, "static"), "%s", target);
    }
    must("BINNED_STATS_FILE=stats user/malloc && test -s stats.*");
}

Test(install, cmake_checks_the_version_and_sees_through_a_linked_lib) {
    must("mkdir -p usr/lib && ln -s usr/lib lib");
    must(MAKE "install-libraries PREFIX=$PWD/usr LIBDIR=$PWD/lib");
    FOR_WORDS(wanted, BND_VERSION ";EXACT", BND_VERSION, "0.0.1...<99", "0..." BND_VERSION) {
        must(CMAKE "-DCMAKE_PREFIX_PATH=$PWD '-DWANTED=%s'", wanted);
    }
    FOR_WORDS(wanted, "0.0.1;EXACT", BND_VERSION ".1", "99", "0...0.0.1", "0...<" BND_VERSION) {
        const char *error = shell(CMAKE "'-DWANTED=%s'", wanted).err;
        cr_assert(strstr(error, "version: " BND_VERSION), "%s: %s", wanted, error);
    }
}

Test(install, the_manual_page_has_all_of_the_help_and_every_variable) {
    must(MAKE "install-command PREFIX=$PWD");
    const char *page =
        must("groff -man -ww -Tascii -P-cbu -rLL=9999n -rHY=0 share/man/man1/binned.1 "
             "2> warnings | tr -s ' \\n' ' '");
    cr_assert_str_empty(must("cat warnings"));
    char *help = strdup(must("for name in $(bin/binned --help | awk '/^  / {print $1}'); do "
                             "bin/binned $name --help; done | sed 's/^Usage://; /^Options:$/d' | "
                             "tr -s ' '"));
    cr_assert(strstr(help, "binned leaks"));
    for (char *rest = help, *line; (line = strsep(&rest, "\n"));) {
        cr_assert(strstr(page, line), "missing: %s", line);
    }
    free(help);
    const bnd_option *option = NULL;
    for (size_t index = 0; (option = bnd_option_at(index)); index++) {
        const char *entry = text(" %s%s%s %s", option->variable, option->value ? "=" : "",
                                 option->value ?: "", option->help);
        cr_assert(strstr(page, entry), "missing: %s", entry);
    }
}

Test(install, archives_define_only_public_names) {
    const char *names = must("nm -g --defined-only " BUILD_DIR "/libbinned.a " BUILD_DIR
                             "/libbinned-objects.a | awk 'NF == 3 && $3 !~ /^bnd_/ {print $3}'");
    cr_assert_str_empty(names, "%s", names);
}
