// binned run: becomes the program, with the shim preloaded.
#include "commands.h"
#include "flags.h"
#include "tools/common/library.h"
#include "tools/common/program.h"
#include "tools/common/support.h"

#include <binned/malloc.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void option_accept(size_t index, const char *value, void *context) {
    (void)context;
    const bnd_option *option = bnd_option_at(index);
    if (!bnd_option_check(option->name, value)) {
        char *flag = flag_spelling(option->name);
        fail("%s takes %s, not '%s'", flag, option->accepts, value);
    }
    setenv(option->variable, value, true);
}

static char **options_parse(int count, char **words) {
    struct flag *flags = NULL;
    size_t flag_count = 0;
    for (const bnd_option *option = NULL; (option = bnd_option_at(flag_count));) {
        flags = array_resize(flags, flag_count + 1, sizeof *flags);
        flags[flag_count++] = (struct flag){option->name, option->value, option->help};
    }
    struct syntax syntax = {
        .about = "Runs the program, and every process that it starts, with Binned as malloc.",
        .notes = "--no-NAME turns a switch off. Each option sets the variable BINNED_NAME, which "
                 "also\nworks with LD_PRELOAD alone.",
        .flags = flags,
        .flag_count = flag_count,
        .accept = option_accept,
    };
    char **arguments = flags_parse(&syntax, count, words, NULL);
    free(flags);
    return arguments;
}

// The shim goes first, so that it wins over another allocator in the list.
static void preload_set(void) {
    char *shim = library_find_own(SHIM_FILE);
    if (!shim) {
        fail("cannot find " SHIM_FILE " beside this command, or in " LIBDIR_FROM_BINDIR " from it");
    }
    char *path = library_preload_path(shim);
    const char *existing = getenv("LD_PRELOAD");
    size_t length = existing ? strcspn(existing, ": ") : 0;
    if (length != strlen(path) || !existing || !text_starts_with(existing, path)) {
        char *list = preload_join(path, existing);
        setenv("LD_PRELOAD", list, true);
        free(list);
    }
    free(path);
    free(shim);
}

int run_main(int count, char **words) {
    char **arguments = options_parse(count, words);
    preload_set();
    char *program = program_find(arguments[0]);
    if (program) {
        // It runs all the same: what it starts may well use the shim.
        char *obstacle = program_preload_obstacle(program);
        if (obstacle) {
            complain("%s, so it runs without Binned", obstacle);
            free(obstacle);
        }
        execvp(program, arguments);
    }
    int error = errno;
    complain("cannot run %s: %s", arguments[0],
             program && error == ENOENT ? "its interpreter is missing" : strerror(error));
    free(program);
    return error == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
}
