// For a program that the tests start, whose argument names what it is to do.
#pragma once

#include <string.h>

struct scenario {
    const char *name;
    void (*run)(void);
    struct scenario *next;
};

extern struct scenario *scenarios; // the program defines it

#define SCENARIO(name)                                             \
    static void name(void);                                        \
    __attribute__((constructor)) static void name##_enlist(void) { \
        static struct scenario scenario = {#name, name, NULL};     \
        scenario.next = scenarios;                                 \
        scenarios = &scenario;                                     \
    }                                                              \
    static void name(void)

// NULL if the arguments name none.
static inline const struct scenario *scenario_named(int count, char **arguments) {
    const struct scenario *scenario = count > 1 ? scenarios : NULL;
    while (scenario && strcmp(scenario->name, arguments[1]) != 0) {
        scenario = scenario->next;
    }
    return scenario;
}
