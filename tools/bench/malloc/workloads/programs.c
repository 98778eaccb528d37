#include "programs.h"

#include "harness.h"

#include <errno.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#define SCRIPTS SOURCE_DIR "/tools/bench/malloc/workloads/"

static char *number_text(const char *prefix, size_t number) {
    char *text;
    return allocation_check(asprintf(&text, "%s%zu", prefix, number) < 0 ? NULL : text);
}

static void program_become(const char *const *arguments) {
    execvp(arguments[0], (char *const *)arguments);
    err(EXIT_FAILURE, "cannot run %s (make deps installs it)", arguments[0]);
}
#define PROGRAM_BECOME(...) program_become((const char *const[]){__VA_ARGS__, NULL})

// Records go to JSON and back, and are sorted and indexed.
static const char python_script[] =
    "import json, random, sys\n"
    "rounds, count, seed = map(int, sys.argv[1:])\n"
    "pick = random.Random(seed).random\n"
    "for _ in range(rounds):\n"
    "    rows = [{'id': i, 'name': f'user {pick()}', 'text': 'lorem ' * int(400 ** pick()),\n"
    "             'scores': list(range(int(100 ** pick())))} for i in range(count)]\n"
    "    rows = sorted(json.loads(json.dumps(rows)), key=lambda row: row['name'])\n"
    "    index = {row['name']: row['text'].upper().split(' ', 4) for row in rows}\n"
    "    assert len(index) == count\n";

// The system's own, since a version manager's python3 in PATH is a shell script.
static void python_become(const struct params *params, const char *allocator) {
    setenv("PYTHONMALLOC", allocator, true);
    setenv("PYTHONHASHSEED", number_text("", params->seed), true);
    PROGRAM_BECOME("/usr/bin/python3", "-c", python_script, number_text("", params->ops),
                   number_text("", params->blocks), number_text("", params->seed));
}

void python_run(const struct params *params) {
    python_become(params, "pymalloc");
}

void python_malloc_run(const struct params *params) {
    python_become(params, "malloc");
}

void lua_run(const struct params *params) {
    static const char script[] = SCRIPTS "records.lua";
    PROGRAM_BECOME("lua5.4", script, number_text("", params->ops), number_text("", params->blocks),
                   number_text("", params->seed));
}

// The pragma comes first because it drops the parameters.
void sqlite_run(const struct params *params) {
    static const char script[] = ".read '" SCRIPTS "orders.sql'";
    PROGRAM_BECOME("sqlite3", "-bail", "-init", "/dev/null",
                   ":memory:", "PRAGMA temp_store = MEMORY",
                   number_text(".parameter set @rows ", params->ops),
                   number_text(".parameter set @longest ", params->max),
                   number_text(".parameter set @seed ", params->seed), script);
}

void compile_run(const struct params *params) {
    static const char source[] = SCRIPTS "containers.cpp";
    PROGRAM_BECOME("g++", "-std=gnu++17", number_text("-O", params->level), "-I", SOURCE_DIR, "-S",
                   "-o", "/dev/null", source);
}

void redis_run(const struct params *params) {
    PROGRAM_BECOME((BENCH_DIR "/redis-server"), "--port", "0", "--unixsocket", REDIS_SOCKET,
                   "--save", "", "--maxmemory", number_text("", params->heap), "--maxmemory-policy",
                   "allkeys-lru");
}

void starts_run(const struct params *params) {
    static char tiny[] = BENCH_DIR "/tiny";
    for (size_t done = 0; done < params->ops; done++) {
        pid_t child;
        errno = posix_spawn(&child, tiny, NULL, NULL, (char *[]){tiny, NULL}, environ);
        int status;
        if (errno || waitpid(child, &status, 0) < 0) {
            err(EXIT_FAILURE, "cannot run %s", tiny);
        }
        if (status != 0) {
            errx(EXIT_FAILURE, "%s failed", tiny);
        }
    }
}
