// heaptrack follows neither exec nor children, so it is put in where a workload becomes its
// program.
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

int __real_execvp(const char *file, char *const *arguments);
int __wrap_execvp(const char *file, char *const *arguments);

int __wrap_execvp(const char *file, char *const *arguments) {
    enum { MOST_WORDS = 32 };
    if (!getenv("UNDER_HEAPTRACK")) {
        return __real_execvp(file, arguments);
    }
    // The compiler's work is done by a child of its driver.
    bool is_driver = strcmp(file, "g++") == 0;
    char *words[MOST_WORDS] = {is_driver ? "g++" : "heaptrack", is_driver ? "-wrapper" : "-o",
                               is_driver ? "heaptrack,-o,trace" : "trace"};
    for (size_t from = is_driver, to = 3; arguments[from] && to + 1 < MOST_WORDS;) {
        words[to++] = arguments[from++];
    }
    return __real_execvp(words[0], words);
}
