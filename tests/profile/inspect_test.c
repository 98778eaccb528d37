// Reading and steering a process from outside.
#include "profiled.h"

#include <binned/inspect.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static pid_t server;
static int channel;
static char reply[BND_INSPECT_TEXT_SIZE];

static void server_await(void) {
    char line[16];
    cr_assert_gt(read(channel, line, sizeof line), 0);
}

static void server_work(void) {
    cr_assert_eq(write(channel, "\n", 1), 1);
    server_await();
}

// It ends when the test does, and with it its input.
static void server_start(char *const *environment) {
    int ends[2];
    cr_assert_eq(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends), 0);
    cr_assert_eq(chdir(scratch_dir()), 0);
    if (!(server = fork())) {
        dup2(ends[1], STDIN_FILENO);
        dup2(ends[1], STDOUT_FILENO);
        execle(PROGRAMS "subject", "subject", "server", NULL, environment);
        _exit(EXIT_FAILURE);
    }
    close(ends[1]);
    channel = ends[0];
    server_await();
}

Test(inspect, an_ordinary_process_is_read_but_takes_no_commands) {
    server_start((char *[]){"LD_PRELOAD=" SHIM, NULL});
    static bnd_inspection before, after;
    server_work();
    cr_assert(bnd_inspect(server, &before));
    server_work();
    cr_assert(bnd_inspect(server, &after));
    cr_expect_eq(after.totals.in_use - before.totals.in_use, 1000 * 1024);
    cr_expect(after.threads == 1 && !after.sample_rate && !after.has_control);
    for (size_t index = 0; index < after.class_count; index++) {
        bool is_used = after.classes[index].stats.block_size == 1024;
        cr_expect_eq(after.classes[index].counters.cache_misses >
                         before.classes[index].counters.cache_misses,
                     is_used);
    }
    cr_expect(!bnd_inspect_command(server, BND_COMMAND_TRIM, NULL, reply) && errno == ENOTSUP);
    cr_expect(strstr(reply, "BINNED_CONTROL"));
    close(channel);
    waitpid(server, NULL, 0);
    cr_expect(!bnd_inspect(server, &after) && errno == ESRCH);
}

Test(inspect, a_process_without_binned_is_told_apart) {
    FILE *shell_output = popen("echo $$; exec sleep 10", "r");
    int process;
    cr_assert(shell_output && fscanf(shell_output, "%d", &process) == 1);
    static bnd_inspection seen;
    // For a moment of its exec it has no maps.
    while (!bnd_inspect(process, &seen) && errno == ESRCH && !kill(process, 0)) {
    }
    cr_expect_eq(errno, ENOENT);
    kill(process, SIGKILL);
    pclose(shell_output);
}

Test(inspect, an_operator_trims_starts_sampling_and_takes_a_snapshot) {
    server_start((char *[]){"LD_PRELOAD=" SHIM, "BINNED_CONTROL=on", "BINNED_RELEASE=never", NULL});
    static bnd_inspection before, after;
    server_work();
    cr_assert(bnd_inspect(server, &before) && before.has_control);
    cr_assert(bnd_inspect_command(server, BND_COMMAND_TRIM, NULL, reply), "%s", reply);
    cr_expect(!bnd_inspect_command(server, BND_COMMAND_START, "fast", reply) && errno == EINVAL);
    cr_assert(bnd_inspect_command(server, BND_COMMAND_START, "1K", reply), "%s", reply);
    cr_assert(bnd_inspect(server, &after));
    cr_expect_gt(before.totals.resident - after.totals.resident, 1 << 20);
    cr_expect_eq(after.sample_rate, 1024);
    for (int round = 0; round < 10; round++) {
        server_work();
    }
    cr_expect(!bnd_inspect_command(server, BND_COMMAND_SNAPSHOT, NULL, reply));
    cr_assert(bnd_inspect_command(server, BND_COMMAND_SNAPSHOT, "asked", reply), "%s", reply);
    expect_near(held_by(heap_read("asked"), "in_child").blocks, 10000, 0.1);
}

static _Atomic bool is_done;

static void *come_and_go(void *unused) {
    void *blocks[200];
    for (size_t index = 0; index < 200; index++) {
        blocks[index] = bnd_malloc(index * 100);
    }
    for (size_t index = 0; index < 200; index++) {
        bnd_free(blocks[index]);
    }
    bnd_stats stats;
    bnd_stats_get(&stats);
    return unused;
}

static void *start_threads(void *unused) {
    while (!is_done) {
        pthread_t thread;
        pthread_create(&thread, NULL, come_and_go, NULL);
        pthread_join(thread, NULL);
    }
    return unused;
}

Test(inspect, a_busy_process_is_read_as_it_reads_itself, .timeout = 60) {
    enum { THREADS = 4 };
    pthread_t threads[THREADS];
    for (size_t index = 0; index < THREADS; index++) {
        pthread_create(&threads[index], NULL, start_threads, NULL);
    }
    static bnd_inspection seen;
    for (int count = 0; count < 50 || !seen.counters.lock_waits; count++) {
        uint64_t misses = seen.counters.cache_misses;
        cr_assert(bnd_inspect(getpid(), &seen));
        cr_assert_geq(seen.counters.cache_misses, misses);
        cr_assert_lt(seen.totals.resident, 1 << 28);
    }
    is_done = true;
    for (size_t index = 0; index < THREADS; index++) {
        pthread_join(threads[index], NULL);
    }
    bnd_stats own;
    bnd_stats_get(&own);
    cr_assert(bnd_inspect(getpid(), &seen));
    cr_expect_arr_eq(&seen.totals, &own, sizeof own);
    cr_expect_gt(seen.counters.cache_flushes, 0);
}
