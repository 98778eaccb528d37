#include "command.h"

#include <jansson.h>
#include <math.h>
#include <signal.h>

#define COMPARE BINNED " compare "
#define ONCE COMPARE "--runs 1 --only glibc "
#define EACH "--only binned,glibc,jemalloc "
#define PLAIN SUBJECT("plain")

static const double MB = 1e6;
static const double RUNTIME_LIVE = 0.1e6; // libstdc++, which jemalloc loads, keeps a reserve
static const double RUNTIME_RESIDENT = 8e6;

// Returns the list of allocators.
static json_t *compared(const char *arguments) {
    struct shell_result result = shell(COMPARE "--runs 1 --json - %s", arguments);
    cr_assert_eq(result.status, 0, "%s", result.err);
    json_t *allocators = json_object_get(json_loads(result.out, 0, NULL), "allocators");
    cr_assert_gt(json_array_size(allocators), 0, "%s", result.out);
    return allocators;
}

static void expect_figure(json_t *allocators, const char *key, double least, double margin) {
    for (size_t i = 0; i < json_array_size(allocators); i++) {
        const char *name = NULL;
        double value = NAN;
        json_unpack(json_array_get(allocators, i), "{s:s, s:{s:{s:F}}}", "name", &name, "metrics",
                    key, "median", &value);
        cr_expect(value >= least && value <= least + margin, "%s on %s is %f, not %f", key, name,
                  value, least);
    }
}

// The file holds process ids, and there must be at least one.
static void expect_all_gone(const char *file) {
    cr_expect_eq(shell("test -s %s && for id in $(cat %s); do ! test -e /proc/$id || exit 1; done",
                       file, file)
                     .status,
                 0);
}

Test(live, is_exact_for_every_c_call) {
    json_t *results = compared("--only binned,glibc " PLAIN " calls quit");
    expect_figure(results, "final_live_bytes", 8 * MB, 0);
    expect_figure(results, "peak_live_bytes", 11 * MB, 0);
    expect_figure(compared(PLAIN " calls"), "final_live_bytes", 8 * MB, RUNTIME_LIVE);
}

Test(live, counts_new_and_delete_once_whoever_replaces_them) {
    json_t *results = compared(EACH SUBJECT("operators"));
    expect_figure(results, "final_live_bytes", 8 * MB, RUNTIME_LIVE);
    expect_figure(results, "peak_live_bytes", 9 * MB, RUNTIME_LIVE);
}

Test(live, balances_across_threads) {
    expect_figure(compared(EACH PLAIN " threads"), "final_live_bytes", 0, RUNTIME_LIVE);
}

Test(live, follows_jemallocs_own_calls) {
    expect_figure(compared("--only binned,jemalloc " SUBJECT("with-jemalloc") " jemalloc-calls"),
                  "final_live_bytes", 2 * MB, RUNTIME_LIVE);
}

Test(live, starts_again_at_exec) {
    json_t *results = compared("--only glibc " PLAIN " hold exec " PLAIN " calls");
    expect_figure(results, "peak_live_bytes", 40 * MB, 0);
    expect_figure(results, "final_live_bytes", 8 * MB, 0);
    expect_figure(results, "peak_resident_bytes", 40 * MB, RUNTIME_RESIDENT);
}

Test(memory, a_brief_peak_is_never_missed_even_in_a_child) {
    json_t *results = compared("--only glibc sh -c \"" PLAIN " hold drop; true\"");
    expect_figure(results, "peak_resident_bytes", 40 * MB, RUNTIME_RESIDENT);
    expect_figure(results, "peak_live_bytes", 40 * MB, RUNTIME_LIVE);
    expect_figure(results, "final_resident_bytes", 0, RUNTIME_RESIDENT);
    expect_figure(results, "page_faults", 20, 40 * MB / 2048);
}

Test(memory, final_figures_are_of_the_last_moment_or_the_chosen_one) {
    const char *programs[] = {"--only glibc " PLAIN " hold quit",
                              "--only glibc " PLAIN " hold checkpoint drop",
                              "--only glibc " PLAIN " end-main nap hold checkpoint drop"};
    for (size_t i = 0; i < sizeof programs / sizeof *programs; i++) {
        json_t *results = compared(programs[i]);
        expect_figure(results, "final_heap_bytes", 40 * MB, 3 * MB);
        expect_figure(results, "final_live_bytes", 40 * MB, RUNTIME_LIVE);
        expect_figure(results, "final_fragmentation", 0.99, 0.1);
    }
}

Test(memory, children_add_up_and_what_fork_shares_counts_once) {
    json_t *results = compared("--only glibc " PLAIN " hold child idle child hold nap checkpoint");
    expect_figure(results, "final_live_bytes", 80 * MB, RUNTIME_LIVE);
    expect_figure(results, "final_heap_bytes", 80 * MB, RUNTIME_RESIDENT);
    expect_figure(results, "peak_resident_bytes", 80 * MB, RUNTIME_RESIDENT);
}

Test(takeover, a_library_that_is_not_in_use_is_refused) {
    expect_failure(shell(COMPARE "--with x='" BUILD_DIR "/libempty.so' true"), 1,
                   "x did not take over malloc");
    expect_failure(shell(COMPARE "--with x=" SUBJECT("libforwarder.so") " true"), 1,
                   "passes the calls on to glibc");
    expect_failure(shell("echo text >x.so; " COMPARE "--with x=x.so true"), 1,
                   "cannot be preloaded");
}

Test(takeover, a_program_out_of_reach_is_refused_or_named) {
    expect_failure(shell(ONCE SUBJECT("own-malloc")), 1, "has a malloc of its own");
    expect_failure(shell(ONCE SUBJECT("static")), 1, "is statically linked");
    expect_text(shell(ONCE PLAIN " exec " SUBJECT("static") " nap nap").out, "reach 'static'");
    cr_expect_null(strstr(shell(ONCE PLAIN " exec " PLAIN " nap").out, "Warning"));
}

Test(takeover, glibc_takes_malloc_back_from_a_linked_jemalloc) {
    expect_text(shell("LD_DEBUG=bindings LD_DEBUG_OUTPUT=$PWD/log " ONCE "--skip-live " SUBJECT(
                          "with-jemalloc") " hold >table; grep -h 'with-jemalloc.*`malloc.' log.*")
                    .out,
                "libc.so.6");
}

Test(runs, are_interleaved_and_each_has_its_input_and_environment) {
    struct shell_result result =
        shell("echo fed | " COMPARE "--runs 2 --skip-live --input - --prepare 'printf + >>log' "
              "--env ' B :WHO=b:c' --with b=glibc --only 'glibc, b' --env glibc:WHO=a --output out "
              "-- sh -c 'echo $WHO $(cat) | tee -a log' >table; cat log out");
    cr_expect_str_eq(result.out, "+a fed\n+b:c fed\n+b:c fed\n+a fed\na fed\n", "%s", result.err);
}

Test(runs, a_failure_is_explained_and_leaves_nothing) {
    struct shell_result result =
        shell("echo old >r.json; " ONCE "--json r.json sh -c 'setsid sleep 99 & echo $! >ids; "
              "echo broken >&2; exit 3'");
    expect_failure(result, 1, "sh exited with status 3\n  | broken\n");
    expect_all_gone("ids");
    cr_expect_str_eq(shell("cat r.json").out, "old\n");
    expect_failure(shell(ONCE "sh -c 'kill -SEGV $$'"), 1, "killed by signal 11");
    expect_failure(shell(ONCE "--timeout 50MS sleep 99"), 1, "sleep timed out");
    expect_failure(shell(ONCE "--prepare false true"), 1, "--prepare exited with status 1");
    cr_expect_eq(shell(ONCE "--status 1 false").status, 0);
}

Test(runs, signals_reach_the_program) {
    cr_expect_eq(shell(ONCE "sh -c 'n=0; trap n=\\$\\(\\(n+1\\)\\) USR1; for i in $(seq 40); do "
                            "kill -USR1 $$; done; test $n = 40'")
                     .status,
                 0);
}

Test(runs, an_interrupt_stops_every_process_and_spares_others) {
    struct shell_result result =
        shell("sh -c 'sleep 99 & echo $! >other; exec env --default-signal \"$@\"' - " ONCE
              "sh -c 'setsid sleep 99 & echo $! $$ >ids; kill -INT $PPID; wait'");
    expect_failure(result, 128 + SIGINT, "interrupted");
    expect_all_gone("ids");
    cr_expect_eq(shell("id=$(cat other); grep -q 'State:.S' /proc/$id/status && kill $id").status,
                 0);
}

Test(server, redis_is_measured_under_load_and_stopped) {
    json_t *results = compared(
        EACH "--ready 'redis-cli -s socket ping' --load 'redis-cli -s socket setrange k 9999999 x; "
             "cat id >>ids' -- " REDIS_SERVER
             " --port 0 --unixsocket socket --pidfile id --save ''");
    expect_figure(results, "final_live_bytes", 10 * MB, 15 * MB);
    expect_all_gone("ids");
}

Test(server, a_daemon_counts_and_the_load_does_not) {
    json_t *results =
        compared("--only glibc --ready 'test -s ids' --prepare 'rm -f ids' --load \"" PLAIN
                 " hold hold nap\" -- sh -c 'setsid sh -c \"echo \\$$ >ids; "
                 "exec sleep 99\" &'");
    expect_figure(results, "peak_resident_bytes", 0.1 * MB, RUNTIME_RESIDENT);
    expect_figure(results, "wall_seconds", 0.15, INFINITY);
    expect_all_gone("ids");
}

Test(server, failures_are_explained) {
    expect_failure(shell(ONCE "--ready false --load true sh -c 'echo port taken; exit 2'"), 1,
                   "the server exited with status 2 before the load was done\n  | port taken");
    expect_failure(shell(ONCE "--timeout 0.1 --ready false --load true sleep 99"), 1,
                   "waiting for --ready timed out");
    expect_failure(shell(ONCE "--ready true --load 'exit 4' sleep 99"), 1,
                   "--load exited with status 4");
}

Test(options, mistakes_are_refused_before_any_run) {
    static const char *const cases[][2] = {
        {"--runs 0", "--runs takes a whole number"},
        {"--runs 3x", "--runs takes a whole number"},
        {"--with lib.so", "--with takes NAME=LIB.so"},
        {"--with x=/no/such.so", "cannot find the library /no/such.so"},
        {"--env A=b", "--env takes NAME:VARIABLE=VALUE"},
        {"--only nothing", "no allocator 'nothing'"},
        {"--load true", "needs both --ready"},
        {"--timeout soon", "--timeout takes a time"},
        {"--input missing", "cannot read missing"},
        {"--input .", "cannot read ."},
        {"--html no/such.html", "cannot write no/such.html"},
        {"--input data --output ./data", "both name"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        expect_failure(shell("touch data; " COMPARE "%s -- touch ran", cases[i][0]), 125,
                       cases[i][1]);
    }
    cr_expect_neq(shell("test -e ran").status, 0);
}

Test(report, tells_a_difference_from_noise) {
    struct shell_result result =
        shell(COMPARE "--runs 4 --skip-live --with big=glibc --env big:STEP=hold --only big,glibc "
                      "sh -c \"exec " PLAIN " \\$STEP\"");
    expect_text(result.out, "big against glibc: ");
    expect_text(result.out, "% more peak memory");
    // The same amounts in a different order, so neither can come out ahead.
    result =
        shell(COMPARE "--runs 4 --skip-live --with b=glibc --only b,glibc --prepare 'echo >>n' "
                      "sh -c \"test \\$(wc -l <n) -le 4 || exec " PLAIN " hold\"");
    expect_text(result.out, "peak memory within the noise");
    expect_text(shell(ONCE "true").out, "It takes 4 runs or more");
}

Test(report, users_text_stays_text) {
    cr_assert_eq(shell(COMPARE "--runs 1 --with '<i>=glibc' --only '<i>' --json r.json --html "
                               "r.html -- true '<script>\"\xff\xc3\xa9'")
                     .status,
                 0);
    const char *page = shell("cat r.html").out;
    cr_expect(!strstr(page, "<script") && !strstr(page, "<i>") && !strstr(page, "nan,"));
    expect_text(page, "&#60;script&#62;&#34;?\xc3\xa9");
    expect_text(page, "<polyline class=\"resident\"");
    expect_text(page, "<polyline class=\"live\"");
    int version = 0;
    const char *program = NULL;
    const char *argument = NULL;
    cr_assert_eq(json_unpack(json_loads(shell("cat r.json").out, 0, NULL), "{s:i, s:[ss]}",
                             "version", &version, "command", &program, &argument),
                 0);
    cr_expect_eq(version, 1);
    cr_expect_str_eq(argument, "<script>\"?\xc3\xa9");
}
