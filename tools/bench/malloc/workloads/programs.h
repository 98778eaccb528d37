// Real programs, and start-up. docs/benchmarks.md describes them.
#pragma once

#include "params.h"

// The server listens here, in the current folder, and on no port.
#define REDIS_SOCKET "redis.sock"
#define REDIS_READY "redis-cli -s " REDIS_SOCKET " ping"

// Each of these replaces the process with the program.
void python_run(const struct params *params);
void python_malloc_run(const struct params *params);
void lua_run(const struct params *params);
void sqlite_run(const struct params *params);
void compile_run(const struct params *params);
void redis_run(const struct params *params);

void redis_load(const struct params *params);
void starts_run(const struct params *params);
