#include "command.h"

#include <binned/malloc.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define SHOW_SHIM " run -- grep -m1 -o '/.*libbinned-malloc' /proc/self/maps"

Test(run, becomes_the_program) {
    struct shell_result result =
        shell("echo in | sh -c 'export P=$$; exec \"$0\" run sh -c \"cat; test \\$P = \\$$ && "
              "exit 7\"' " BINNED);
    cr_expect_eq(result.status, 7);
    cr_expect_str_eq(result.out, "in\n");
    cr_expect_str_empty(result.err);
}

Test(run, puts_the_shim_once_before_an_existing_preload) {
    struct shell_result result =
        shell("LD_PRELOAD=libm.so.6 " BINNED " run " BINNED " run printenv LD_PRELOAD");
    const char *shim = strstr(result.out, "/libbinned-malloc");
    cr_assert_not_null(shim);
    cr_expect_str_eq(shim, "/libbinned-malloc.so.0:libm.so.6\n");
}

Test(run, flags_set_variables_however_they_are_typed) {
    struct shell_result result =
        shell(BINNED " run --Limit '1.5 GiB' --no-huge-pages --release_thread=off --keep=1m -- "
                     "printenv BINNED_LIMIT BINNED_HUGE_PAGES BINNED_RELEASE_THREAD BINNED_KEEP");
    cr_expect_str_eq(result.out, "1.5 GiB\noff\noff\n1m\n");
    cr_expect_neq(shell(BINNED " run --limit 8M -- " SUBJECT("plain") " hold").status, 0);
    cr_expect_eq(shell(BINNED " run --limit 80M -- " SUBJECT("plain") " hold").status, 0);
}

Test(run, mistakes_are_named) {
    expect_failure(shell(BINNED " run --limit lots -- true"), 125, "--limit takes a size");
    expect_failure(shell(BINNED " run --limit -- true"), 125, "--limit needs a value");
    expect_failure(shell(BINNED " run --stats off -- true"), 125, "'off' stands before --");
    expect_failure(shell(BINNED " run --fast -- true"), 125, "no option --fast");
    expect_failure(shell(BINNED " run --stats"), 125, "name a program");
    expect_failure(shell(BINNED " walk"), 125, "no command 'walk'");
    expect_failure(shell(BINNED " run no-such-program"), 127, "cannot run no-such-program");
    expect_failure(shell("touch plain; " BINNED " run ./plain"), 126, "Permission denied");
    expect_failure(shell("echo '#!/no/such' >s; chmod +x s; " BINNED " run ./s"), 127,
                   "interpreter is missing");
}

Test(run, help_and_version) {
    cr_expect_str_eq(shell(BINNED " --version").out, "binned " BND_VERSION "\n");
    expect_text(shell(BINNED " --help").out, "compare");
    expect_text(shell(BINNED " help compare").out, "--runs N");
    const char *help = shell(BINNED " run --help").out;
    for (size_t i = 0; bnd_option_at(i); i++) {
        expect_text(help, bnd_option_at(i)->help);
    }
}

Test(run, says_when_a_program_is_static) {
    expect_failure(shell(BINNED " run " SUBJECT("static")), 0, "is statically linked");
    shell("cp " SUBJECT("static") " tool; echo '#! ./tool quit' >a; echo '#!./a' >b; "
                                  "echo '#!/usr/bin/env -S X=1 ./tool quit' >c; "
                                  "echo 'echo plain' >d; chmod +x a b c d");
    expect_failure(shell(BINNED " run ./b"), 0, "./b is run by ./tool, which is statically");
    expect_failure(shell(BINNED " run ./c"), 0, "./c is run by ./tool, which is statically");
    struct shell_result without_line = shell(BINNED " run ./d");
    cr_expect_str_eq(without_line.out, "plain\n");
    cr_expect_str_empty(without_line.err);
}

Test(run, says_when_a_program_is_setuid) {
    shell("cp " SUBJECT("plain") " tool; chmod u+s tool");
    cr_expect_str_empty(shell(BINNED " run ./tool").err, "our own file changes no id");
    struct statvfs mount;
    if (getuid() != 0 || statvfs(scratch_dir(), &mount) != 0 || (mount.f_flag & ST_NOSUID) ||
        shell("grep -q 'NoNewPrivs:.1' /proc/self/status").status == 0) {
        cr_skip_test("cannot make a file that changes the user");
    }
    expect_failure(shell("chown 1 tool; chmod u+s tool; " BINNED " run ./tool"), 0, "is setuid");
}

Test(run, works_from_a_moved_prefix_with_spaces_and_colons) {
    cr_assert_eq(shell("mkdir -p 'a b:c/bin' 'a b:c/lib' && cp " BINNED " 'a b:c/bin' && "
                       "cp -L '" BUILD_DIR "/libbinned-malloc.so.0' '" BUILD_DIR
                       "/libbinned-meter.so' 'a b:c/lib' && ln -s 'a b:c/bin/binned' link")
                     .status,
                 0);
    for (int again = 0; again < 2; again++) {
        expect_text(shell("XDG_CACHE_HOME=$PWD/cache ./link" SHOW_SHIM).out, "a b:c/lib/libbinned");
    }
    cr_expect_eq(
        shell("XDG_CACHE_HOME=$PWD/cache ./link compare --runs 1 --only binned true").status, 0);
    expect_failure(
        shell("chmod a+w cache/binned; env -i XDG_CACHE_HOME=$PWD/cache ./link run true"), 125,
        "set XDG_CACHE_HOME");
    expect_failure(shell("rm a*/lib/*; ./link run true"), 125, "cannot find libbinned-malloc");
}
