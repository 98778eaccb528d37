// Each way to get Binned gives a product that works once its source is gone.
#include "tests/shim/subject.h"

#include <string.h>

#define RELEASE "binned-" BND_VERSION
#define DEB BUILD_DIR "/binned_" BND_VERSION "_$(dpkg --print-architecture).deb"
#define EXAMPLES "usr/share/doc/binned/docs/examples"

// Nothing but what stands under usr/ is at hand. The sysroot is for a package that is not at /.
static void product_use(const char *sysroot) {
    const char *with = text("set -e; PATH=$PWD/usr/bin:$PATH; "
                            "lib=$(dirname $(find $PWD/usr -name libbinned.a)); "
                            "export PKG_CONFIG_LIBDIR=$lib/pkgconfig PKG_CONFIG_SYSROOT_DIR=%s;",
                            sysroot);
    must("%s for source in " EXAMPLES "/*.c " EXAMPLES "/profiling/*.c; do " C_COMPILER
         " -g $source $(pkg-config --cflags --libs binned-objects) -Wl,-rpath,$lib,--as-needed "
         "-o $(basename $source .c); done",
         with);
    must("%s for source in " EXAMPLES "/*.c; do ./$(basename $source .c); done", with);
    must("%s binned run -- cat /proc/self/maps | grep $lib/libbinned-malloc", with);
    cr_assert_str_eq(must("%s binned run -- ./interpreter", with), "17711\n1250025000\n");

    const char *figures = must("%s binned compare --runs 1 -- ./pins 2>&1", with);
    cr_assert(strstr(figures, "jemalloc") && !strstr(figures, "cannot"), "%s", figures);

    const char *report = must("%s binned profile -o heap -- ./pins; binned report heap", with);
    cr_assert(strstr(report, "pins.c:"), "%s", report);

    struct shell_result leaks = shell("%s echo nonsense | binned leaks -- ./leak", with);
    cr_assert(leaks.status == 23 && strstr(leaks.err, "leak.c:"), "%d %s", leaks.status, leaks.err);

    cr_assert(strstr(must("%s MANPATH= man binned", with), "BINNED_LIMIT"));
    must("cmake -S " SOURCE_DIR "/tests/package/cmake -B user -DCMAKE_PREFIX_PATH=$PWD/usr && "
         "cmake --build user && user/objects && grep \"^Binned_DIR.*=$PWD\" user/CMakeCache.txt");
}

static void source_install_and_use(const char *folder) {
    must("make -C %s install PREFIX=$PWD/usr", folder);
    must("mkdir -p " EXAMPLES " && cp -R %s/docs/examples/. " EXAMPLES " && rm -rf %s", folder,
         folder);
    product_use("");
}

Test(packages, source_archive) {
    must("tar -xf " BUILD_DIR "/" RELEASE ".tar.gz");
    cr_assert_str_eq(must("ls -A"), RELEASE "\n");
    source_install_and_use(RELEASE);
}

// Clones the last commit, and so shows a file that was never added.
Test(packages, git_url) {
    if (shell("test -e " SOURCE_DIR "/.git").status) {
        cr_skip_test("the source is not a git checkout");
    }
    must("git clone -q file://" SOURCE_DIR " checkout");
    source_install_and_use("checkout");
}

Test(packages, deb) {
    must("dpkg-deb -x " DEB " .");
    product_use("$PWD");
}

Test(packages, deb_follows_debians_rules) {
    const char *needs = must("dpkg-deb -f " DEB " Depends");
    FOR_WORDS(package, "libc6 (>= 2.36)", "libdw1", "libjansson4", "libjemalloc2") {
        cr_assert(strstr(needs, package), "%s", needs);
    }
#if defined(__x86_64__)
    cr_assert(strstr(needs, "libunwind8"), "%s", needs);
#endif
    must("dpkg-deb --ctrl-tarfile " DEB " | tar -xO ./triggers | grep ldconfig");
    // The project states no licence, and the maintainer is whoever builds.
    must("lintian --fail-on error,warning --suppress-tags "
         "no-copyright-file,bogus-mail-host,bogus-mail-host-in-debian-changelog,root-in-"
         "contact " DEB);
}
