#include "compared.h"

#include <string.h>

COMPARED(stress_ng) {
    compare_with_glibc(
        "for options in '--malloc-pthreads 4 --malloc-bytes 64K' '--malloc-bytes 8M --malloc-max "
        "256 "
        "--malloc-touch' '--malloc-bytes 1K --malloc-max 256K'; do\n"
        "    $preloaded stress-ng --malloc 1 $options --verify --oomable --timeout 5 2> log &\n"
        "    sleep 3; for pid in $(pgrep stress-ng); do " LOOK_INTO(
            "$pid") "; done\n"
                    "    wait $!; grep -iE 'fail|warn|error' log && exit 1; grep -o ' successful "
                    "run' log\n"
                    "done\n");
    expect_seen(32 * 1024);
}

// man puts its helpers under a seccomp filter, where they can write no file of statistics.
COMPARED(man) {
    const char *output = compare_with_glibc(
        "export MANWIDTH=80 LC_ALL=C.UTF-8\n"
        "$preloaded man --debug 3 malloc 2> log | cksum; grep -m1 -o 'loading seccomp' log\n"
        "$preloaded BINNED_STATS_FILE= BINNED_STATS=on man 2 mmap perf_event_open \\\n"
        "    > text 2> ../stats/of.stderr\n"
        "cksum text; grep -m1 ENOMEM text\n"
        "mkdir pages; cp -RL /usr/share/man/man2 pages\n"
        "$preloaded mandb -q $PWD/pages; $preloaded man -M $PWD/pages -k memory\n");
    cr_assert(strstr(output, "ENOMEM"));
    FOR_WORDS(program, "man", "troff", "mandb") {
        expect_served(program, 0);
    }
}
