// `make install`, and building on what it installs.
#include "subject.h"

#include <string.h>

// The build is up to date; were it not, tests that run beside this one would see it change.
#define INSTALL "make -s -C " SOURCE_DIR " BUILD=" BUILD_DIR " --assume-old=all install "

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
}

Test(install, archives_define_only_public_names) {
    const char *names = must("nm -g --defined-only " BUILD_DIR "/libbinned.a " BUILD_DIR
                             "/libbinned-objects.a | awk 'NF == 3 && $3 !~ /^bnd_/ {print $3}'");
    cr_assert_str_empty(names, "%s", names);
}
