// The commands that start a program or look into one: profile, leaks and stat.
#include "profiled.h"

#include <jansson.h>

#define HOLDER PROFILED("holder")
#define PROFILE BINNED " profile "
#define LEAKS BINNED " leaks "
#define STAT BINNED " stat "

// Starts `holder serve` as $pid. Each `hold` returns once it holds 10,000 more blocks.
#define SERVER(launch)                                                                      \
    "rm -f in out; mkfifo in out; " launch " " HOLDER " serve <in >out & exec 3>in 4<out; " \
    "read pid <&4; hold() { echo >&3; read reply <&4; }; stop() { exec 3>&-; wait $!; }; "  \
    "await() { until [ -e $1 ]; do sleep 0.02; done; }; "

Test(profile, passes_on_streams_and_status) {
    struct shell_result result = shell("echo a=1 | " PROFILE PROFILED("leak") "; ls");
    cr_expect_str_eq(result.out, "a is set\nbinned.heap\nbinned.heap.json\nbinned.heap.txt\n");
    expect_failure(result, 0, "wrote binned.heap;");
    expect_failure(shell(PROFILE "-o 'a b' " HOLDER " fail"), 1, "wrote a b;");
    expect_failure(shell(PROFILE "no-such-program"), 127, "cannot run no-such-program");
    cr_expect_eq(shell("test -e binned.heap").status, 0, "a mistake removes nothing");
}

Test(profile, says_why_there_is_no_profile) {
    expect_failure(shell(PROFILE HOLDER " quit"), 125, "ended with _exit");
    expect_failure(shell(SERVER(PROFILE) "kill $!; wait $!"), 143, "killed by signal 15");
}

Test(profile, follows_exec_fork_and_a_change_of_folder) {
    expect_failure(shell("mkdir d; " PROFILE "-o heap -- env -C d " HOLDER " fork"), 0,
                   "wrote heap.");
    cr_expect_str_eq(shell("ls heap* d/* | grep -cv 'json\\|txt'").out, "2\n");
}

Test(profile, takes_snapshots_at_the_peak_at_intervals_and_on_a_signal) {
    expect_failure(
        shell(SERVER(
            PROFILE
            "-o a --peak --interval '50 ms'") "hold; await a.snap-0002; stop; test -s a.peak"),
        0, " profiles from a.peak to a.snap-");
    // Sent to the command, which passes it on.
    struct shell_result result = shell(SERVER(
        PROFILE
        "-o b --exact --signal usr2") "hold; kill -USR2 $!; await b.snap-0001; hold; stop; " BINNED
                                      " report --base b.snap-0001 b");
    expect_text(result.out, "signal snapshot");
    expect_text(first_row(result.out, "Growth by call site", "Call site"), " +10000 ");
}

Test(profile, replaces_an_earlier_run_and_nothing_else) {
    shell(PROFILE "--peak -o heap " HOLDER
                  " fork; cp heap heap.1; cp heap heap.old; echo mine >heap.snap-7");
    cr_expect_str_eq(shell(PROFILE "-o heap " HOLDER " hold 1; echo *").out,
                     "heap heap.1 heap.json heap.old heap.snap-7 heap.txt\n");
}

Test(profile, refuses_a_bad_request_before_the_program_runs) {
    shell("echo mine >notes.txt; mkdir folder; ln -s notes.txt link");
    static const char *const cases[][2] = {
        {"-o no/heap", "cannot write no/heap: No such file"},
        {"-o /proc/heap", "cannot write /proc/heap"},
        {"-o folder", "it is a folder"},
        {"-o link", "not a regular file"},
        {"-o notes.txt", "notes.txt is not from an earlier profile"},
        {"-o notes", "notes.txt is not from an earlier profile"},
        {"-o $(printf %0250d 0)", "File name too long"},
        {"-o -", "standard output"},
        {"--rate lots", "--rate takes"},
        {"--interval soon", "--interval takes"},
        {"--signal KILL", "--signal takes"},
        {"--exact --rate 1M", "takes no --rate"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        expect_failure(shell(PROFILE "%s -- touch ran", cases[i][0]), 125, cases[i][1]);
    }
    cr_expect_str_eq(shell("echo *; cat notes.txt").out, "folder link notes.txt\nmine\n");
}

// With its signal ignored, the limit on file size fails a write as a full disk does.
Test(profile, a_failed_write_spares_the_program_and_leaves_no_part) {
    const char *output = shell("echo a=1 | (trap '' XFSZ; ulimit -f 0; " PROFILE PROFILED(
                                   "leak") "; echo status $?; echo *) 2>&1 | cat")
                             .out;
    expect_text(output, "a is set\n");
    expect_text(output, "wrote no profile");
    expect_text(output, "status 125\n*\n");
}

Test(leaks, a_clean_program_has_none) {
    const char *programs[] = {HOLDER " clean", PROFILED("shelves"), PROFILED("shelves-static")};
    for (size_t i = 0; i < sizeof programs / sizeof *programs; i++) {
        struct shell_result result = shell("TMPDIR=. " LEAKS "%s", programs[i]);
        cr_expect_eq(result.status, 0);
        cr_expect_str_eq(result.err, "No leaks.\n");
    }
    cr_expect_str_empty(shell("ls -A").out);
    expect_failure(
        shell("cp " PROFILED("plugin.so") " .; LD_PRELOAD=./plugin.so " LEAKS HOLDER " clean"), 0,
        "No leaks");
}

Test(leaks, lists_each_stack_with_exact_sizes) {
    struct shell_result result = shell(LEAKS HOLDER " hold 3");
    expect_failure(result, 23, "3000 bytes in 3 blocks\n    xmalloc at ");
    expect_text(result.err, place_of(PROGRAM_SOURCE("holder.c"), "// from main"));
    expect_text(result.err, "Leaked: 3007 bytes in 4 blocks.\n");
    expect_failure(shell(LEAKS PROFILED("shelves-static") " leak"), 23,
                   "Leaked: 1024 bytes in 2 blocks");
}

Test(leaks, has_a_status_for_ci) {
    expect_failure(shell(LEAKS "--status 9 --ignore batch_hold " HOLDER " hold 3"), 9,
                   "Leaked: 7 bytes in 1 block.");
    expect_failure(shell(LEAKS "--ignore holder.c " HOLDER " hold 3"), 0, "No leaks");
    expect_failure(shell(LEAKS HOLDER " fail"), 1, "Leaked: 1000 bytes");
    expect_failure(shell(LEAKS HOLDER " fork"), 23, "1000 bytes in 1 block (2 processes checked)");
    expect_text(shell(LEAKS "-o list " HOLDER " hold 3; cat list").out, "3000 bytes in 3 blocks");
    expect_failure(shell(LEAKS "-o no/list touch ran"), 125, "cannot write no/list");
}

Test(leaks, never_passes_what_it_could_not_check) {
    expect_failure(shell(LEAKS HOLDER " quit"), 125, "incomplete");
    expect_failure(shell(LEAKS SUBJECT("static")), 125, "statically linked");
    expect_failure(shell(LEAKS SUBJECT("own-malloc")), 125, "has a malloc of its own");
    expect_failure(shell(LEAKS "--only other " HOLDER " clean"), 125, "no program named other");
    expect_failure(shell(LEAKS "--only 'hold*' sh -c \"ls; " HOLDER " clean; true\""), 0,
                   "No leaks");
}

Test(leaks, totals_are_valgrinds) {
    const char *programs[] = {"sort /etc/passwd",
                              "lua5.4 -e 'for i = 1, 500 do _G[i] = {} end os.exit(0)'"};
    for (size_t i = 0; i < sizeof programs / sizeof *programs; i++) {
        const char *theirs =
            shell("valgrind --undef-value-errors=no --read-inline-info=no %s 2>&1 | tr -d , | "
                  "sed -n 's/.*in use at exit/Leaked/p'",
                  programs[i])
                .out;
        const char *ours =
            shell(LEAKS "%s 2>&1 | sed -n 's/^\\(Leaked.*\\)\\.$/\\1/p'", programs[i]).out;
        cr_expect_str_not_empty(ours);
        cr_expect_str_eq(ours, theirs);
    }
}

static json_int_t total_of(const json_t *reading, const char *key) {
    return json_integer_value(json_object_get(json_object_get(reading, "totals"), key));
}

Test(stat, follows_a_running_heap_in_each_format) {
    const char *text =
        shell(SERVER(BINNED " run") STAT "$pid --json >a; hold; " STAT "--json $pid >b; " STAT
                                         "$pid --prometheus >c; " STAT "$pid")
            .out;
    json_t *before = json_loads(shell("cat a").out, 0, NULL);
    json_t *after = json_loads(shell("cat b").out, 0, NULL);
    cr_expect_eq(total_of(after, "in_use") - total_of(before, "in_use"), 10000 * 1024);
    cr_expect_gt(total_of(after, "cache_misses"), total_of(before, "cache_misses"));
    expect_text(text, "holder, process ");
    expect_text(text, "Misses  Flushes  Waits\n");
    expect_text(strstr(text, " 1024 ") ? strstr(text, " 1024 ") : "", " 9.7");
    expect_text(shell("cat c").out, "# TYPE binned_lock_waits_total counter\n");
    cr_expect_eq(atoll(shell("sed -n 's/^binned_in_use_bytes{pid=\"[0-9]*\"} //p' c").out),
                 total_of(after, "in_use"));
    expect_text(shell("grep ^binned_class_in_use_bytes c").out, ",block_size=\"1024\"} 102");
    cr_expect_str_empty(shell("cut -d' ' -f1-3 c | sort | uniq -d").out);
    json_decref(before);
    json_decref(after);
}

Test(stat, refreshes_until_the_count_or_the_end) {
    struct shell_result result =
        shell(SERVER(BINNED " run") STAT
              "$pid --interval 10ms --count 3 --json | wc -l; " STAT
              "$pid --interval 10ms --count 2; " STAT
              "$pid --watch --interval 10ms 3>&- | (read line; kill $pid; cat >/dev/null)");
    cr_expect_eq(atoi(result.out), 3);
    expect_text(result.out, "Misses/s");
    expect_text(result.err, "has ended");
}

Test(stat, steers_a_process_that_opted_in) {
    struct shell_result result =
        shell(SERVER(BINNED " run --control") "set -e; hold; " STAT "$pid start exact; hold; " STAT
                                              "$pid; " STAT "$pid STOP; hold; "
                                              "mkdir d; cd d; " STAT "$pid snapshot now; " STAT
                                              "$pid trim; " BINNED " report now");
    cr_expect_eq(result.status, 0, "%s", result.err);
    expect_text(result.out, "recording every block, control on");
    // One batch of the three; a thread notices the start only when its cache next misses.
    const char *row = first_row(result.out, "Call sites by live bytes", "Call site");
    cr_expect_float_eq(atof(row), 9.5, 0.1, "%s", row);
    expect_failure(shell(SERVER(BINNED " run --control") STAT "$pid start often"), 125,
                   "the rate must be");
}

Test(stat, mistakes_are_named) {
    expect_failure(shell(SERVER(BINNED " run") STAT "$pid trim"), 125, "takes no commands");
    expect_failure(shell(SERVER(PROFILE) STAT "$!; status=$?; stop; exit $status"), 125,
                   "but its child");
    expect_failure(shell(STAT "$$"), 125, "does not run on Binned");
    expect_failure(shell(STAT "2147483647"), 125, "there is no process");
    expect_failure(shell(STAT "redis"), 125, "not a process id");
    expect_failure(shell(STAT "$$ shrink"), 125, "none of trim");
    expect_failure(shell(STAT "$$ --json --prometheus"), 125, "choose one");
}
