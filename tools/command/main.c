#include "commands.h"
#include "tools/common/support.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

static const struct {
    const char *name;
    int (*main)(int count, char **words);
    const char *help;
} commands[] = {
    {"run", run_main, "run a program with Binned as its malloc"},
    {"compare", compare_main, "measure a program on Binned and on other allocators"},
    {"stat", stat_main, "show a running process's heap, trim it or take a snapshot"},
    {"profile", profile_main, "run a program and record which code holds its memory"},
    {"report", report_main, "list a profile's call sites, what grew, and who pins the heap"},
    {"leaks", leaks_main, "run a program and list the blocks that it never freed"},
};

static void usage_print(FILE *stream) {
    fputs("Usage: binned COMMAND [options] ...\n\nCommands:\n", stream);
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        fprintf(stream, "  %-10s%s\n", commands[i].name, commands[i].help);
    }
    fputs("\n`binned COMMAND --help` lists a command's options; `binned --version` gives the "
          "version.\n",
          stream);
}

static int command_dispatch(int count, char **words) {
    bool help = !strcmp(words[0], "--help") || !strcmp(words[0], "-h") || !strcmp(words[0], "help");
    if (help && count == 1) {
        usage_print(stdout);
        return 0;
    }
    if (!strcmp(words[0], "--version") || !strcmp(words[0], "-V")) {
        puts("binned " BND_VERSION);
        return 0;
    }
    const char *name = words[help ? 1 : 0];
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        if (strcasecmp(name, commands[i].name) == 0) {
            return help ? commands[i].main(2, (char *[]){words[1], "--help", NULL})
                        : commands[i].main(count, words);
        }
    }
    fail("there is no command '%s'; see binned --help", name);
}

int main(int count, char **words) {
    if (count < 2) {
        usage_print(stderr);
        return STATUS_OWN_FAILURE;
    }
    int status = command_dispatch(count - 1, words + 1);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        fail("cannot write the output: %s", strerror(errno));
    }
    return status;
}
