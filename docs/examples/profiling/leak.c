// A server in miniature: it answers lines of NAME=VALUE, and leaks on one of its paths.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LINE_SIZE = 256, REPLY_SIZE = 1000 };

struct request {
    char *name;
    char reply[REPLY_SIZE];
};

static struct request *request_parse(const char *line) {
    struct request *request = calloc(1, sizeof *request);
    if (!request || !(request->name = strdup(line))) {
        abort();
    }
    char *equals = strchr(request->name, '=');
    if (!equals) {
        return NULL; // NOLINT(clang-analyzer-unix.Malloc): this is the leak
    }
    *equals = '\0';
    snprintf(request->reply, sizeof request->reply, "%s is set", request->name);
    return request;
}

int main(void) {
    char line[LINE_SIZE];
    while (fgets(line, sizeof line, stdin)) {
        struct request *request = request_parse(line);
        puts(request ? request->reply : "bad request");
        if (request) {
            free(request->name);
            free(request);
        }
    }
    return 0;
}
