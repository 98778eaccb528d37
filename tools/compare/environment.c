#include "environment.h"

#include "tools/common/library.h"
#include "tools/common/support.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PRELOAD "LD_PRELOAD="

// The entry with the same name as `assignment`, or the NULL at the end.
static size_t environment_find(char *const *environment, const char *assignment) {
    size_t length = strcspn(assignment, "=") + 1;
    size_t index = 0;
    while (environment[index] && strncmp(environment[index], assignment, length) != 0) {
        index++;
    }
    return index;
}

void environment_set(char ***environment, const char *assignment) {
    size_t index = environment_find(*environment, assignment);
    if (!(*environment)[index]) {
        *environment = array_resize(*environment, index + 2, sizeof(char *));
        (*environment)[index + 1] = NULL;
    }
    free((*environment)[index]);
    (*environment)[index] = text_format("%s", assignment);
}

char **environment_new(const struct comparison *comparison, const struct allocator *allocator,
                       const char *meter, const char *library) {
    char **environment = array_new(1, sizeof(char *));
    const char *const *layers[] = {(const char *const *)environ, comparison->environment,
                                   allocator->environment};
    for (size_t i = 0; i < COUNT_OF(layers); i++) {
        for (const char *const *entry = layers[i]; entry && *entry; entry++) {
            environment_set(&environment, *entry);
        }
    }
    // The user's libraries go before the allocator, since libc in its place would hide theirs.
    const char *existing = environment[environment_find(environment, PRELOAD)];
    char *start = preload_join(meter, existing ? existing + strlen(PRELOAD) : NULL);
    char *list = preload_join(start, library);
    char *assignment = text_format(PRELOAD "%s", list);
    environment_set(&environment, assignment);
    free(assignment);
    free(list);
    free(start);
    return environment;
}

void environment_free(char **environment) {
    for (char **entry = environment; *entry; entry++) {
        free(*entry);
    }
    free(environment);
}
