// Real programs print the same on the shim as on glibc.
#include "subject.h"

#include <arpa/inet.h>
#include <string.h>
#include <unistd.h>

Test(programs, python) {
    const char *output = compare_with_glibc(
        "PYTHONMALLOC=malloc $preloaded /usr/bin/python3 -c '\n"
        "import concurrent.futures, hashlib, json, multiprocessing, subprocess, zlib\n"
        "def job(n):\n"
        "    rows = {str(i): [i * n, \"x\" * (i % 300)] for i in range(8000)}\n"
        "    packed = zlib.compress(json.dumps(rows).encode())\n"
        "    echoed = subprocess.run([\"cat\"], input=packed, capture_output=True).stdout\n"
        "    assert json.loads(zlib.decompress(echoed)) == rows\n"
        "    return hashlib.sha256(echoed).hexdigest()\n"
        "with concurrent.futures.ThreadPoolExecutor(4) as threads:\n"
        "    print(*threads.map(job, range(8)), sep=\"\\n\")\n"
        "with multiprocessing.get_context(\"fork\").Pool(2) as processes:\n"
        "    print(*processes.map(job, range(4)), sep=\"\\n\")\n"
        "'");
    cr_assert_eq(occurrences(output, "\n"), 12);
    expect_served("python3", 4);
}

Test(programs, one_that_sets_its_title_keeps_its_name) {
    compare_with_glibc("$preloaded /usr/bin/perl -e '$0 = \"server: idle, and more\"; print $0'");
    expect_served("perl", 0);
}

Test(programs, sqlite) {
    const char *output = compare_with_glibc(
        "$preloaded sqlite3 -bail rows.db \"\n"
        "pragma synchronous = off; pragma cache_size = 20000; pragma threads = 2;\n"
        "create table rows(id integer primary key, bucket, body);\n"
        "insert into rows select value, value * 7919 % 1000,\n"
        "    printf('%d %.*c', value * 31 % 977, value % 500, 'r') from generate_series(1, "
        "40000);\n"
        "create index by_body on rows(body);\n"
        "delete from rows where id % 3 = 0;\n"
        "update rows set body = body || body where id % 5 = 0;\n"
        "vacuum;\n"
        "select hex(sha3(group_concat(body))) from (select body from rows order by bucket, id);\n"
        "pragma integrity_check;\"\n"
        "cksum rows.db");
    cr_assert(strstr(output, "\nok\n"));
    expect_served("sqlite3", 16);
}

Test(programs, git) {
    const char *output = compare_with_glibc(
        "unset $(git rev-parse --local-env-vars)\n"
        "export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1\n"
        "export GIT_AUTHOR_DATE=2020-01-01T00:00Z GIT_COMMITTER_DATE=2020-01-01T00:00Z\n"
        "git=\"$preloaded git -c user.name=test -c user.email=test@example.org -c "
        "core.fsync=none\"\n"
        "$git init -q -b main origin; cd origin\n"
        "for step in 1 2 3 4 5 6; do\n"
        "    seq 30000 | sed \"0~$((step * 50))s/$/ changed/\" | split -l 1500\n"
        "    $git add .; $git commit -q -m \"Step $step\"\n"
        "done\n"
        "$git repack -q -a -d -f --threads=4\n"
        "$git clone -q --no-local . ../copy; cd ../copy\n"
        "$git fsck --strict\n"
        "$git log --patch > ../log; $git blame xaa >> ../log; $git grep --threads=4 chan >> "
        "../log\n"
        "cksum ../log; $git log --oneline");
    cr_assert_eq(occurrences(output, "Step"), 6);
    expect_served("git", 1);
}

// make, the compiler, the assembler and the linker all run on the shim.
Test(programs, parallel_build_of_this_project) {
    compare_with_glibc("MAKEFLAGS= $preloaded make -s -j4 -C " SOURCE_DIR " BUILD=$PWD CFLAGS=-Og "
                       "CXXFLAGS=-Og $PWD/libbinned-malloc.so $PWD/libbinned.so $PWD/libbinned.a\n"
                       "nm -D libbinned-malloc.so | grep ' T malloc$'\n"
                       "cksum libbinned-malloc.so libbinned.so libbinned.a");
    FOR_WORDS(program, "make", "\\(cc1\\|clang.*\\)", "[^)]*ld[^)]*") {
        expect_served(program, 0);
    }
}

Test(programs, cxx_that_throws) {
    must(CXX_COMPILER " " OBJECTS "/programs/throws.cpp.o -o throws");
    cr_assert_eq(occurrences(compare_with_glibc("$preloaded ../throws"), "to the bottom"), 4);
    expect_served("throws", 4);
}

static int free_port(void) {
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    cr_assert_eq(bind(listener, (struct sockaddr *)&address, size), 0);
    cr_assert_eq(getsockname(listener, (struct sockaddr *)&address, &size), 0);
    close(listener);
    return ntohs(address.sin_port);
}

// No client starts before the server's own log says that the port is its own.
static const char redis_script[] =
    "start() {\n"
    "    : > log\n"
    "    $preloaded " REDIS_SERVER " --bind 127.0.0.1 --port $port --save '' --logfile log \\\n"
    "        --enable-debug-command local --rdb-key-save-delay 10 &\n"
    "    trap \"kill -9 $! 2> /dev/null || true\" EXIT\n"
    "    until grep -q 'Ready to accept' log; do kill -0 $!; sleep 0.02; done\n"
    "}\n"
    "ask() { redis-cli -e -h 127.0.0.1 -p $port \"$@\"; }\n"
    "load() { redis-benchmark -h 127.0.0.1 -p $port -q -c 8 -P 16 -n 12800 \"$@\" > /dev/null; }\n"
    "stop() { ask shutdown nosave; wait $!; trap - EXIT; }\n"
    "start\n"
    "ask debug populate 5000 key 300\n"
    "load -d 200 -t set,incr,lpush,rpush,lpop,sadd,hset\n"
    "ask debug digest > saved; cat saved\n"
    "ask bgsave\n"
    // Random keys, in a database of their own, change the heap while the child reads it.
    "load --dbnum 1 -r 10000 -d 1000 -t set,get,lpush,lpop,sadd,zadd,mset\n"
    "ask -n 1 flushdb async\n"
    "until ask info persistence | grep -q rdb_bgsave_in_progress:0; do kill -0 $!; sleep 0.02; "
    "done\n"
    "ask info persistence | grep rdb_last_bgsave_status:ok\n"
    "ask debug digest | cmp - saved\n"
    "stop; start\n"
    "ask debug digest | cmp - saved\n"
    "ask dbsize; stop\n";

Test(programs, redis) {
    compare_with_glibc(text("port=%d\n%s", free_port(), redis_script));
    expect_served("redis-server", 8);
}
