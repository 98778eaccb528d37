// A client that keeps Redis busy. redis-benchmark takes no seed, and has one size of value.
#include "harness.h"
#include "programs.h"
#include "sizes.h"
#include "tools/bench/random.h"

#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

enum { PIPELINE = 128, BUFFER_SIZE = 64 * 1024, FILLING = 'v' };

static const struct command {
    const char *name;
    char kind;      // starts the key, since a key holds one type
    bool has_value; // after the key
} commands[] = {{"SET", 's', true},
                {"SET", 's', true},
                {"GET", 's', false},
                {"APPEND", 's', true},
                {"RPUSH", 'l', true}};

static int server_connect(void) {
    struct sockaddr_un address = {.sun_family = AF_UNIX, .sun_path = REDIS_SOCKET};
    int server = socket(AF_UNIX, SOCK_STREAM, 0);
    if (server < 0 || connect(server, (struct sockaddr *)&address, sizeof address) != 0) {
        err(EXIT_FAILURE, "cannot connect to " REDIS_SOCKET);
    }
    return server;
}

static FILE *stream_open(int server, const char *mode) {
    FILE *stream = allocation_check(fdopen(server, mode));
    setvbuf(stream, scratch_map(1, BUFFER_SIZE), _IOFBF, BUFFER_SIZE);
    return stream;
}

static void command_send(FILE *out, const struct command *command, size_t key, const char *value,
                         size_t size) {
    fprintf(out, "*%d\r\n$%zu\r\n%s\r\n$10\r\n%c:%08zx\r\n", command->has_value ? 3 : 2,
            strlen(command->name), command->name, command->kind, key);
    if (command->has_value) {
        fprintf(out, "$%zu\r\n", size);
        fwrite(value, 1, size, out);
        fputs("\r\n", out);
    }
}

// Each reply is one line, and a value may follow on the next.
static void replies_read(FILE *in, size_t count) {
    static char *line;
    static size_t capacity;
    while (count > 0) {
        if (getline(&line, &capacity, in) < 0) {
            errx(EXIT_FAILURE, "Redis closed the connection");
        }
        if (*line == '-') {
            errx(EXIT_FAILURE, "Redis says: %.*s", (int)strcspn(line, "\r"), line);
        }
        count -= *line != FILLING;
    }
}

void redis_load(const struct params *params) {
    struct sizes sizes;
    sizes_sample(&sizes, params);
    const char *value = memset(scratch_map(params->max, 1), FILLING, params->max);
    int server = server_connect();
    FILE *out = stream_open(server, "w");
    FILE *in = stream_open(server, "r");
    uint64_t random = params->seed;
    size_t unanswered = 0;
    for (size_t done = 0; done < params->ops; done++) {
        size_t choice = random_below(&random, sizeof commands / sizeof *commands);
        uint64_t bits = random_next(&random);
        command_send(out, &commands[choice], random_scale(bits, params->blocks), value,
                     sizes_pick(&sizes, bits));
        // A second batch is on its way while the first is answered, so the server never idles.
        if (++unanswered == 2 * PIPELINE) {
            fflush(out);
            replies_read(in, PIPELINE);
            unanswered -= PIPELINE;
        }
    }
    fflush(out);
    replies_read(in, unanswered);
}
