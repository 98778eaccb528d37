// Starts a program with Binned as its malloc.
#pragma once

#include <sys/types.h>

// Sets the variable of one of the allocator's options. Exits if the flag's value will not do.
void option_export(const char *flag_name, const char *option_name, const char *value);

// Returns only if the program cannot be run, after a message, with the status to exit with.
int program_become(char **arguments);

struct ending {
    pid_t process;
    int status; // to exit with: the program's, or 128 plus the signal that ended it
    int signal; // that signal; or 0
};

// Runs the program to its end, profiling to `path`, and passes on the signals that are sent here.
// Exits if it cannot be run; otherwise the child calls `starting` first, unless that is NULL.
struct ending program_profile(char **arguments, const char *path, void (*starting)(const char *));
// Says why the program wrote no profile at its end.
void ending_explain(struct ending ending, const char *program);
