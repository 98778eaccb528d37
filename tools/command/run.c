// binned run: becomes the program, with the shim preloaded.
#include "commands.h"
#include "flags.h"
#include "launch.h"
#include "tools/common/support.h"

#include <binned/malloc.h>
#include <stdlib.h>

static void option_accept(size_t index, const char *value, void *context) {
    (void)context;
    const bnd_option *option = bnd_option_at(index);
    option_export(option->name, option->name, value);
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

int run_main(int count, char **words) {
    return program_become(options_parse(count, words));
}
