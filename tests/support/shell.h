// Runs shell commands for tests and keeps what they print.
#pragma once

#define REDIS_SERVER BUILD_DIR "/bench/redis-server"

#ifdef __cplusplus
extern "C" {
#endif

struct shell_result {
    int status;      // the exit status, or 128 plus the signal that ended the command
    const char *out; // valid until the test ends
    const char *err;
};

// Runs in scratch_dir(), with no standard input. A hang is killed after two minutes.
__attribute__((format(printf, 1, 2))) struct shell_result shell(const char *format, ...);
// Sets another limit, for the rest of this test.
void shell_allow_seconds(unsigned seconds);

// An empty folder of this test's own, removed when the test ends.
const char *scratch_dir(void);

#ifdef __cplusplus
}
#endif
