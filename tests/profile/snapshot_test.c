// When files are written, under which names, and what is in the reports.
#include "profiled.h"

#include <binned/malloc.h>
#include <binned/private.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static double bytes_listed(const char *reader, const char *file, const char *function) {
    return atof(run("%s --text --show_bytes " SUBJECT "%s | awk '$6 == \"%s\" {print $1}'", reader,
                    file, function));
}

Test(files, jeprof_and_pprof_read_them) {
    static const char *const readers[] = {"jeprof", "google-pprof"};
    run(PROFILED "BINNED_PROFILE_RATE=2K " SUBJECT "patterns");
    double estimate = held_by(heap_read("heap"), "odd_twin").bytes;
    run("mv heap sampled; " EXACT SUBJECT "every_call");
    for (size_t index = 0; index < 2; index++) {
        expect_near(bytes_listed(readers[index], "sampled", "odd_twin"), estimate, 0.0001);
        cr_expect_eq(bytes_listed(readers[index], "heap", "by_calloc"), 63);
    }
}

Test(files, each_process_writes_its_own_through_fork_and_exec) {
    const char *child = run(EXACT SUBJECT "fork_then_exec");
    char name[32];
    snprintf(name, sizeof name, "heap.%s", child);
    struct heap of_child = heap_read(name);
    expect_held(of_child, "in_parent", 1, 1001);
    expect_held(of_child, "in_child", 1, 1002);
    struct heap before_exec = heap_read("heap.snap-0001");
    expect_held(before_exec, "in_parent", 1, 1001);
    cr_expect_eq(held_by(heap_read("heap.snap-0002"), "in_parent").blocks, 0);
    cr_expect_eq(held_by(heap_read("heap"), "in_child").blocks, 1);
}

Test(files, a_process_id_that_comes_round_overwrites_nothing) {
    run("echo old > heap.$$; echo $$ > pid; " EXACT "BINNED_PROFILE_PID= " SUBJECT "every_call");
    cr_expect_str_eq(run("cat heap.$(cat pid)"), "old\n");
    cr_expect_eq(held_by(heap_read("heap.$(cat pid)-2"), "by_malloc").bytes, 100);
}

Test(files, a_child_has_stacks_whatever_other_threads_were_doing) {
    run(EXACT SUBJECT "fork_amid_threads");
    cr_expect_eq(held_by(heap_read("child"), "in_child").bytes, 1002);
    run(PROFILED "BINNED_PROFILE_RATE=64 " SUBJECT "fork_amid_threads");
    cr_expect_gt(held_by(heap_read("child"), "in_child").bytes, 1000);
}

Test(files, the_peak_is_the_very_peak) {
    run(EXACT "BINNED_PROFILE_PEAK=on " SUBJECT "rise_and_fall");
    struct heap peak = heap_read("heap.peak");
    expect_held(peak, "at_the_top", 5003, 5003000);
    expect_held(peak, "by_malloc_big", 0, 0);
    cr_expect_gt(figure("heap.peak.json", ".totals.in_use"), 5003000 * 8 / 9.0);
    cr_expect_eq(held_by(heap_read("heap"), "at_the_top").blocks, 0);
}

Test(files, a_signal_takes_a_snapshot) {
    run(EXACT "BINNED_PROFILE_SIGNAL=usr2 " SUBJECT "signalled");
    cr_expect_eq(held_by(heap_read("heap.snap-0001"), "in_child").blocks, 0);
    cr_expect_eq(held_by(heap_read("heap.snap-0002"), "in_child").blocks, 1);
}

Test(files, an_interval_serves_a_sleeping_program_and_lets_it_end) {
    run(EXACT "BINNED_PROFILE_INTERVAL=20ms " SUBJECT "sleep_and_end_main_thread");
    cr_expect_eq(held_by(heap_read("heap.snap-0003"), "in_parent").blocks, 1);
    cr_expect_eq(held_by(heap_read("heap"), "in_parent").blocks, 1);
}

Test(files, calls_work_with_and_without_the_preload) {
    run("env LD_PRELOAD=" SHIM " " SUBJECT "by_calls > report.json 2> report.txt");
    struct heap heap = heap_read("called");
    expect_held(heap, "in_child", 1, 1002);
    cr_expect_eq(heap.count, 1);
    cr_expect_eq(figure("report.json", ".snapshot.sample_rate"), 1);
    cr_expect(strstr(run("cat report.txt"), "pinning_sites"));
    run("rm called; " SUBJECT "by_calls");
    cr_expect_eq(heap_read("called").count, 0);
}

Test(files, a_failure_harms_nothing_and_leaves_nothing) {
    struct shell_result full =
        shell("ulimit -f 1; " EXACT "BINNED_PROFILE_PEAK=on " SUBJECT "every_call");
    cr_expect_eq(full.status, 0);
    cr_expect(strstr(full.err, "File too large") && strchr(full.err, '\n')[1] == '\0', "%s",
              full.err);
    cr_expect_str_empty(run("ls"));
    struct shell_result special = shell("mkfifo heap; " EXACT SUBJECT "every_call");
    cr_expect(special.status == 0 && strstr(special.err, "cannot write"));
    cr_expect_str_eq(run("ls -F"), "heap|\n");
}

// Has strace spoil one call of a program that writes nothing but a big snapshot, over an older one.
// Returns whether that call came.
static bool spoil(const char *call, const char *how, int turn) {
    struct shell_result result = shell(
        "rm -f heap*; cp old/* .; exec strace -D -o trace -e trace=%s -e inject=%s:%s:when=%d "
        "sh -c '" EXACT "perl -MPOSIX -e 1'",
        call, call, how, turn);
    return result.status == 128 + SIGKILL || strstr(result.err, "No space left");
}

Test(files, a_kill_or_a_full_disk_in_a_write_spares_the_older_snapshot) {
    static const char *const faults[] = {"signal=KILL", "error=ENOSPC"};
    run("mkdir old; cd old; " EXACT SUBJECT "every_call");
    for (size_t fault = 0; fault < 2; fault++) {
        int turn = 1;
        for (; turn < 10 && spoil("write", faults[fault], turn); turn++) {
            run("for file in heap heap.json heap.txt; do cmp $file old/$file || exit; done");
        }
        cr_assert_gt(turn, 4, "no file took two writes");
    }
    for (int turn = 1; turn <= 3; turn++) {
        cr_assert(spoil("renameat", "signal=KILL", turn));
        run("cmp heap old/heap && jq .totals heap.json && " BUILD_DIR "/binned report heap");
    }
}

// As sshd's does.
Test(files, a_sandbox_may_refuse_the_file_and_kill_for_an_unlink) {
    struct shell_result result =
        shell("exec strace -D -o trace -P $PWD/heap.json.$$.tmp "
              "-e inject=openat:error=EACCES -e inject=unlinkat:signal=SYS sh -c '" EXACT SUBJECT
              "every_call'");
    cr_expect(result.status == 0 && strstr(result.err, "Permission denied"), "%s", result.err);
}

// sshd's also hides what stderr is, and sets a limit that kills for any write to a file.
Test(files, a_sandbox_that_hides_stderr_gets_no_warning) {
    struct shell_result result =
        shell("exec strace -D -o /dev/null -e inject=fstat:error=EACCES sh -c 'ulimit -f 0; " EXACT
                  SUBJECT "every_call'");
    cr_expect_eq(result.status, 0);
}

Test(files, profiling_adds_no_thread_descriptor_or_handler) {
    char *plain = strdup(run("exec env LD_PRELOAD=" SHIM " " SUBJECT "footprint"));
    cr_assert(strstr(plain, "1 threads") && strstr(plain, "0 handlers, 0 unwinders in scope; 0\n"));
#if defined(__x86_64__)
    plain[strlen(plain) - 2] = '1'; // libunwind is loaded
#endif
    cr_expect_str_eq(run(PROFILED SUBJECT "footprint"), plain);
    free(plain);
}

// 10,000 survivors of 128 bytes, each alone on a page.
Test(report, the_survivors_of_a_burst_pin_the_most) {
    double pinned = 10000.0 * (4096 - 128);
    run(EXACT SUBJECT "interleaved");
    struct heap heap = heap_read("heap");
    expect_near(held_by(heap, "long_lived").pinned, pinned, 0.01);
    cr_expect_lt(held_by(heap, "dense").pinned, pinned / 100);
    cr_expect_gt(held_by(heap, "dense").bytes, 10 * held_by(heap, "long_lived").bytes);
    expect_near(figure("heap.json", ".totals.pinned"), pinned, 0.01);
    cr_expect_eq(figure("heap.json", ".pinning_sites[0].blocks"), 10000);
    run(PROFILED "BINNED_PROFILE_RATE=1K " SUBJECT "interleaved");
    expect_near(held_by(heap_read("heap"), "long_lived").pinned, pinned, 0.15);
}

Test(report, its_sections_agree) {
    run(EXACT SUBJECT "patterns");
    double held = figure("heap.json", ".totals | .in_use + .cached");
    expect_near(figure("heap.json", "[.map[] | .used * .units] | add"), held, 0.1);
    cr_expect_eq(figure("heap.json", "[.map[] | select(.kind == \"pool\").units] | add"),
                 figure("heap.json", "[.classes[].pools] | add"));
    cr_expect_eq(figure("heap.json", "[.map[] | .resident * .units] | add"),
                 figure("heap.json", ".totals | .resident - .metadata"));
    cr_expect_gt(figure("heap.json", ".system.total"), figure("heap.json", ".process.resident"));
    cr_expect_gt(figure("heap.json", ".process.resident"), 30000000);
    cr_expect_eq(atof(run("awk '$1 == \"in_use\" {print $2}' heap.txt")),
                 figure("heap.json", ".totals.in_use"));
}

Test(report, a_strange_path_stays_text) {
    run("name=$(printf 'a\"b\\\\\\n\\377\\303\\251'); cp " SUBJECT "\"$name\"; " EXACT
        "\"./$name\" every_call");
    cr_expect_str_eq(run("jq -r '.snapshot.program | split(\"/\")[-1]' heap.json"),
                     "a\"b\\??\xc3\xa9\n");
    cr_expect_gt(heap_read("heap").count, 10);
}

Test(options, times_and_signals_are_read_as_people_type_them) {
    const struct {
        const char *option, *text;
        long value; // -1 if it is refused
    } cases[] = {
        {"profile_interval", "30", 30000},
        {"profile_interval", " 1.5 S\n", 1500},
        {"profile_interval", "500ms", 500},
        {"profile_interval", "2 Minutes", 120000},
        {"profile_interval", "1h", 3600000},
        {"profile_interval", "none", 0},
        {"profile_interval", "0.1ms", -1},
        {"profile_interval", "-1", -1},
        {"profile_interval", "5 days", -1},
        {"profile_signal", "USR2", SIGUSR2},
        {"profile_signal", "sighup", SIGHUP},
        {"profile_signal", "12", 12},
        {"profile_signal", "RTMIN+3", SIGRTMIN + 3},
        {"profile_signal", "SIGRTMAX-1", SIGRTMAX - 1},
        {"profile_signal", "KILL", -1},
        {"profile_signal", "SEGV", -1},
        {"profile_signal", "32", -1},
        {"profile_signal", "RTMIN+99", -1},
        {"profile_signal", "USR", -1},
        {"profile_rate", "1 MiB", 1 << 20},
        {"profile_rate", "2", -1},
    };
    for (size_t index = 0; index < sizeof cases / sizeof *cases; index++) {
        long value = bnd_option_set(cases[index].option, cases[index].text)
                         ? (long)bnd_private_option(cases[index].option)
                         : -1;
        cr_expect_eq(value, cases[index].value, "%s gave %ld", cases[index].text, value);
    }
}
