// The processes and kernels that the shim must work in.
#include "check.h"
#include "subject.h"

#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#define LINK_PROBE C_COMPILER " " OBJECTS "/probe/*.o -o probe -lseccomp "

PROBE_TEST(surroundings, fork_while_threads_allocate)
PROBE_TEST(surroundings, fork_handler_takes_mutex)
PROBE_TEST(surroundings, fork_amid_stdio)
PROBE_TEST(surroundings, many_keys)
PROBE_TEST(surroundings, smallest_stack)
PROBE_TEST(surroundings, narrow_addresses)
PROBE_TEST(surroundings, memory_is_locked)
PROBE_TEST(surroundings, leaves_no_trace)

Test(surroundings, wrappers_allocate) {
    const char *wrappers = PROBE_DIR "/wrappers.so";
    const char *outer = text("%s:%s", wrappers, subject());
    FOR_WORDS(preload, outer, text("%s:%s", subject(), wrappers)) {
        FOR_WORDS(options, "", "BINNED_STATS=on BINNED_STATS_FILE=stats BINNED_HUGE_PAGES=on") {
            const char *output =
                must("%s LD_PRELOAD=%s " PROBE_DIR "/probe wrappers_allocate", options, preload);
            cr_assert(strstr(output, subject()));
        }
    }
}

Test(surroundings, fork_handlers_allocate) {
    probe("fork_handlers_allocate first");
    probe("fork_handlers_allocate last");
}

Test(surroundings, the_program_is_linked_to_jemalloc) {
    must(LINK_PROBE "-Wl,--no-as-needed -ljemalloc");
    cr_assert(strstr(must("LD_PRELOAD=%s ./probe jemalloc_calls", subject()), subject()));
}

Test(surroundings, key_destructors_allocate) {
    FOR_WORDS(first_round, "0", "1") {
        probe("key_destructors %s", first_round);
    }
}

// No destructor of the allocator's can run after this one.
Test(surroundings, a_thread_first_allocates_in_its_last_destructor) {
    probe("key_destructors %d", PTHREAD_DESTRUCTOR_ITERATIONS);
}

Test(surroundings, the_libraries_can_be_dlopened) {
    FOR_WORDS(library, SHIM, BUILD_DIR "/libbinned.so") {
        must(PROBE_DIR "/probe load_allocator %s", library);
        const char *tls_size = must("readelf -lW %s | awk '$1 == \"TLS\" {print $6}'", library);
        cr_assert_leq(strtoul(tls_size, NULL, 16), 8 * sizeof(void *));
        // This function allocates, so the allocator must not need it.
        cr_assert_eq(occurrences(must("nm -D %s", library), "__tls_get_addr"), 0);
    }
}

Test(surroundings, plugins_have_tls) {
    must("for n in $(seq 40); do cp " PROBE_DIR "/plugin.so plugin$n.so; done");
    probe("plugins_with_tls ./plugin*.so");
}

Test(surroundings, address_space_is_limited) {
    FOR_WORDS(policy, "auto", "eager", "never") {
        probe_with(text("ulimit -v 262144; BINNED_RELEASE=%s", policy),
                   text("fill_limit %zu", 256 * MIB));
    }
}

Test(surroundings, realloc_grows_within_a_limit) {
    FOR_WORDS(limit, "ulimit -v 262144;", "ulimit -d 262144;") {
        probe_with(limit, text("grow_to_limit %zu", 256 * MIB));
    }
}

Test(surroundings, a_freed_burst_leaves_room_under_the_limit) {
    probe_with("ulimit -v 262144;", text("map_after_burst %zu", 256 * MIB));
}

// Strict overcommit is a setting of the whole machine. This limit counts the same mappings: all
// that are private and writable, MAP_NORESERVE or not.
Test(surroundings, commitment_is_limited) {
    probe_with("ulimit -d 262144;", text("fill_limit %zu", 256 * MIB));
}

Test(surroundings, big_blocks_take_few_mappings) {
    FOR_WORDS(size, "140000", "1100000", "35000000") {
        probe("every_other_big_block %s", size);
    }
}

Test(surroundings, pages_are_bigger) {
    probe("page_size %zu", 16 * KIB);
    probe("page_size %zu", 64 * KIB);
}

Test(surroundings, system_calls_fail) {
    FOR_WORDS(call, "madvise", "mremap", "munmap") {
        probe("release_fails %s", call);
    }
}

Test(surroundings, a_filter_allows_few_system_calls) {
    probe("sandbox");
}

Test(surroundings, a_filter_refuses_hints) {
    probe("hints_are_refused");
}

Test(surroundings, the_main_thread_exits_first) {
    FOR_WORDS(options, "", "BINNED_RELEASE_THREAD=on") {
        cr_assert(strstr(probe_with(options, "main_thread_exits").out, "outlived main"));
    }
}

Test(surroundings, the_release_thread_is_seen_when_asked_for) {
    cr_assert(strstr(probe_try("BINNED_RELEASE_THREAD=on", "leaves_no_trace").out, "Threads:"));
}

Test(surroundings, children_inherit_the_preload_and_options) {
    const char *pids = must("BINNED_STATS_FILE=stats LD_PRELOAD=" SHIM " sh -c '"
                            "for n in 1 2 3; do sleep 0 & echo $!; done; wait'");
    cr_assert_eq(occurrences(pids, "\n"), 3);
    for (char *end = NULL; *pids; pids = end + 1) {
        long pid = strtol(pids, &end, 10);
        must("head -1 stats.%ld | grep -w '^" STATS_HEADING "%ld'", pid, pid);
    }
}

Test(surroundings, a_forked_child_writes_its_own_file) {
    must("mkdir elsewhere");
    probe_with("BINNED_STATS_FILE=stats", "fork_and_move elsewhere");
    // A relative path means the folder that the process started in.
    cr_assert_str_eq(must("grep -l '^" STATS_HEADING "' stats.* | wc -l"), "2\n");
}

// As when a process id comes round again, or several containers share a folder.
Test(surroundings, a_statistics_file_is_never_overwritten) {
    const char *pid = must("printf $$; echo older > stats.$$; "
                           "BINNED_STATS_FILE=stats LD_PRELOAD=" SHIM " exec /bin/true");
    cr_assert_str_eq(must("cat stats.%s", pid), "older\n");
    must("grep '^" STATS_HEADING "%s' stats.%s?*", pid, pid);
}

Test(surroundings, options_count_when_malloc_is_called_before_libc_starts) {
    const char *arguments = text("is_limited %zu", 100 * MIB);
    cr_assert(strstr(probe_with("BINNED_LIMIT=64M", arguments).out, "\nlimited"));
}

// The kernel treats a program whose real and effective groups differ as it treats a setuid one.
// The loader then ignores LD_PRELOAD, so the program is linked to the shim.
Test(surroundings, setuid_programs_ignore_options) {
    const char *secure = "setpriv --egid 65534 --keep-groups";
    if (shell("%s true", secure).status != 0) {
        cr_skip_test("changing the group needs root");
    }
    must(LINK_PROBE LINK_BUILT "-lbinned-malloc");
    const char *options = "BINNED_LIMIT=64M BINNED_STATS=on BINNED_STATS_FILE=stats";
    must("%s %s ./probe is_secure", options, secure);
    struct shell_result result = shell("%s %s ./probe is_limited %zu", options, secure, 100 * MIB);
    cr_assert(strstr(result.out, "libbinned-malloc") && strstr(result.out, "not limited"));
    cr_assert_str_empty(result.err);
    cr_assert_str_eq(must("ls"), "probe\n");
    cr_assert(strstr(must("%s ./probe is_limited %zu", options, 100 * MIB), "\nlimited"));
}

static void expect_data_intact(void) {
    cr_expect_str_eq(must("cat data"), "the program's data");
}

Test(surroundings, statistics_never_land_in_the_programs_file) {
    const char *report = probe_with("BINNED_STATS=on", "reuse_stderr close").err;
    cr_expect_eq(occurrences(report, STATS_HEADING), 1);
    expect_data_intact();
    FOR_WORDS(arguments, "reuse_stderr closefrom", "reuse_stderr close 2>&-") {
        probe_with("BINNED_STATS=on", arguments);
        expect_data_intact();
    }
}

Test(surroundings, a_fault_report_never_lands_in_the_programs_file) {
    FOR_WORDS(options, "", "BINNED_STATS=on") {
        FOR_WORDS(how, "close fault", "closefrom fault", "close fault 2>&-") {
            cr_expect_eq(probe_try(options, text("reuse_stderr %s", how)).status, 128 + SIGABRT);
            expect_data_intact();
        }
    }
}
