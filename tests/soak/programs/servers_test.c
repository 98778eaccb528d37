#include "compared.h"

#include <string.h>

// Each client's transactions follow from the seed, and their order does not change the sums.
COMPARED(postgresql) {
    const char *output = compare_with_glibc(
        "export PATH=/usr/lib/postgresql/15/bin:$PATH PGDATA=$PWD/data PGHOST=127.0.0.1\n"
        "export PGPORT=5432 PGDATABASE=postgres PGUSER=soak\n"
        "$preloaded initdb --no-sync --auth trust > log\n"
        "$preloaded pg_ctl -s -l log -o '-h 127.0.0.1 -k \"\" -c fsync=off -c work_mem=64MB' "
        "start\n"
        "trap 'pg_ctl -s stop' EXIT\n"
        "$preloaded pgbench -i -q -s 4 2> log\n"
        "for mode in simple prepared; do\n"
        "    $preloaded pgbench -M $mode -c 8 -j 2 -t 1000 --random-seed 1 | grep transactions\n"
        "done\n"
        "psql -qAt -v ON_ERROR_STOP=1 -c 'set parallel_setup_cost = 0' \\\n"
        "    -c 'create index on pgbench_accounts (abalance, filler)' \\\n"
        "    -c 'select md5(string_agg(a::text, null order by aid)) from pgbench_accounts a' \\\n"
        "    -c 'select sum(delta), sum(abalance) from pgbench_history join pgbench_accounts "
        "using (aid)'\n"
        "pg_amcheck --install-missing --heapallindexed\n");
    cr_assert_eq(occurrences(output, "processed: 8000/8000"), 2, "%s", output);
    expect_served("postgres", 16);
}

// The client asks for the host's key just when the server's network half sits in its sandbox.
COMPARED(sshd) {
    const char *output = compare_with_glibc(
        "for key in host user; do $preloaded ssh-keygen -q -t ed25519 -N '' -f $key; done\n"
        "cat > host_key <<'END'\n"
        "for pid in $(pgrep -f '^sshd: .*[[]net]'); do\n"
        "    grep -x 'Seccomp:.2' /proc/$pid/status > sandbox && " LOOK_INTO(
            "$pid") "\n"
                    "done\n"
                    "echo \"* $(cat host.pub)\"\n"
                    "END\n"
                    "$preloaded " BUILD_DIR
                    "/tests/soak/sshd -D -e -f /dev/null -h $PWD/host 2> log \\\n"
                    "    -o ListenAddress=127.0.0.1:2222 -o AuthorizedKeysFile=$PWD/user.pub \\\n"
                    "    -o StrictModes=no -o PidFile=none &\n"
                    "trap \"kill $!; wait; grep -v '^Accepted' log >&2\" EXIT\n"
                    "until grep -q listening log; do kill -0 $!; sleep 0.05; done\n"
                    "for exchange in sntrup761x25519-sha512@openssh.com ecdh-sha2-nistp521 \\\n"
                    "        diffie-hellman-group16-sha512; do\n"
                    "    seq 1000000 | $preloaded ssh -F none -C -i user -p 2222 -o BatchMode=yes "
                    "\\\n"
                    "        -o KexAlgorithms=$exchange -o KnownHostsCommand='/bin/sh host_key' "
                    "\\\n"
                    "        127.0.0.1 'whoami; cksum'\n"
                    "done\n"
                    "cat sandbox\n");
    cr_assert(occurrences(output, "soak\n") == 3 && strstr(output, "Seccomp"), "%s", output);
    expect_seen(64);
}
