#include "options.h"

#include "message.h"
#include "option_text.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

// A smaller limit is a forgotten unit.
#define LIMIT_MIN MIB
// Leaves room for the folder before it and the process id after it.
#define PATH_LENGTH_MAX (PATH_MAX / 2)
#define SHOWN_VALUE_MAX 64
#define PREFIX "BINNED_"

struct option {
    bnd_option described;
    bool (*parse)(struct text text, size_t *value);
    size_t initial;
};

static bool text_to_limit(struct text text, size_t *value) {
    static const char *const no_limit[] = {"none", "off", "unlimited", NULL};
    *value = 0;
    return text_find(text, no_limit) >= 0 ||
           (text_to_size(text, value) && (!*value || *value >= LIMIT_MIN));
}

static bool text_to_release(struct text text, size_t *value) {
    static const char *const policies[] = {
        [RELEASE_AUTO] = "auto", [RELEASE_EAGER] = "eager", [RELEASE_NEVER] = "never", NULL};
    int index = text_find(text, policies);
    *value = (size_t)index;
    return index >= 0;
}

static bool text_to_path_length(struct text text, size_t *value) {
    *value = text.length;
    return text.length < PATH_LENGTH_MAX;
}

static bool text_to_rate(struct text text, size_t *value) {
    return text_to_size(text, value) && *value >= PROFILE_RATE_MIN;
}

#define SWITCH(name, variable, help, initial) \
    { {name, variable, NULL, "on or off", help}, text_to_switch, initial }

static const struct option options[] = {
    [OPTION_LIMIT] = {{"limit", "BINNED_LIMIT", "SIZE",
                       "a size of 1M or more, such as 512M or 1.5 GiB, or none",
                       "fail allocations that would take the heap past SIZE (default: none)"},
                      text_to_limit,
                      0},
    [OPTION_STATS] =
        SWITCH("stats", "BINNED_STATS", "print a statistics table at exit (default: off)", false),
    [OPTION_STATS_FILE] = {{"stats_file", "BINNED_STATS_FILE", "PATH", "a path of under 2048 bytes",
                            "write that table to PATH.PID (default: none)"},
                           text_to_path_length,
                           0},
    [OPTION_HUGE_PAGES] = SWITCH("huge_pages", "BINNED_HUGE_PAGES",
                                 "use huge pages where a big heap is dense (default: on)", true),
    [OPTION_RELEASE] = {{"release", "BINNED_RELEASE", "POLICY", "auto, eager or never",
                         "when free memory goes back to the OS: auto (default), eager or never"},
                        text_to_release,
                        RELEASE_AUTO},
    [OPTION_KEEP] = {{"keep", "BINNED_KEEP", "SIZE", "a size such as 128K, 512M or 1.5 GiB",
                      "free memory that is kept whatever the policy (default: 128K)"},
                     text_to_size,
                     128 * KIB},
    [OPTION_RELEASE_THREAD] =
        SWITCH("release_thread", "BINNED_RELEASE_THREAD",
               "run a thread that releases memory while the program sleeps (default: off)", false),
    [OPTION_PROFILE] = {{"profile", "BINNED_PROFILE", "PATH", "a path of under 2048 bytes",
                         "write a heap profile at exit to PATH.PID (default: none)"},
                        text_to_path_length,
                        0},
    [OPTION_PROFILE_PID] = {{"profile_pid", "BINNED_PROFILE_PID", "PID", "a process id",
                             "the process that writes to PATH itself (default: none)"},
                            text_to_count,
                            0},
    [OPTION_PROFILE_RATE] = {{"profile_rate", "BINNED_PROFILE_RATE", "SIZE",
                              "a size of 64 or more, such as 4K or 1M",
                              "sample once in SIZE bytes, on average (default: 256K)"},
                             text_to_rate,
                             256 * KIB},
    [OPTION_PROFILE_EXACT] = SWITCH("profile_exact", "BINNED_PROFILE_EXACT",
                                    "record every block in the profile (default: off)", false),
    [OPTION_PROFILE_LEAKS] =
        SWITCH("profile_leaks", "BINNED_PROFILE_LEAKS",
               "the same, without the C and C++ runtimes' own blocks (default: off)", false),
    [OPTION_PROFILE_PEAK] =
        SWITCH("profile_peak", "BINNED_PROFILE_PEAK",
               "keep a snapshot of the heap at its biggest (default: off)", false),
    [OPTION_PROFILE_INTERVAL] = {{"profile_interval", "BINNED_PROFILE_INTERVAL", "TIME",
                                  "a time such as 500ms, 30s, 5m or 1h, or none",
                                  "take a snapshot this often (default: none)"},
                                 text_to_milliseconds,
                                 0},
    [OPTION_PROFILE_SIGNAL] =
        {{"profile_signal", "BINNED_PROFILE_SIGNAL", "SIGNAL",
          "a signal that can be caught and is no fault, such as USR2 or RTMIN+3, or none",
          "take a snapshot on this signal (default: none)"},
         text_to_signal,
         0},
    [OPTION_CONTROL] =
        SWITCH("control", "BINNED_CONTROL",
               "let binned stat trim, sample and take snapshots (default: off)", false),
    SWITCH("list_alive", "BINNED_LIST_ALIVE",
           "list at exit the shared, unique and counted values still alive (default: off)", false),
    // The object layer reads these.
    SWITCH("verify", "BINNED_VERIFY",
           "have the collector catch missed barriers and stale objects (default: off)", false),
    {{"markers", "BINNED_MARKERS", "COUNT", "a count such as 4, or 0 for one for each core",
      "threads that mark a big heap, up to 16 (default: one for each core, up to 8)"},
     text_to_count,
     0},
};

_Atomic size_t option_values[COUNT_OF(options)];
LARGE char option_paths[2][PATH_MAX];

static const struct option *option_named(const char *name) {
    for (size_t index = 0; name && index < COUNT_OF(options); index++) {
        const bnd_option *option = &options[index].described;
        if (text_find(text_trimmed(name), (const char *[]){option->name, option->variable, NULL}) >=
            0) {
            return &options[index];
        }
    }
    return NULL;
}

// An empty value means the default.
static bool option_parse(const struct option *option, struct text text, size_t *value) {
    *value = option->initial;
    return !text.length || option->parse(text, value);
}

// Absolute, since the program may change its folder before it exits.
static void path_set(enum option_id option, struct text path) {
    char *end = option_paths[option == OPTION_PROFILE];
    if (*path.start != '/' && getcwd(end, PATH_LENGTH_MAX)) {
        while (*end) {
            end++;
        }
        *end++ = '/';
    }
    snprintf(end, PATH_LENGTH_MAX, "%.*s", (int)path.length, path.start);
}

static bool option_store(const struct option *option, const char *string) {
    struct text text = text_trimmed(string);
    size_t value = 0;
    if (!option_parse(option, text, &value)) {
        return false;
    }
    if (option->parse == text_to_path_length && value) {
        path_set((enum option_id)(option - options), text);
    }
    atomic_store(&option_values[option - options], value);
    return true;
}

static void warn_of_bad_value(const bnd_option *option, const char *value) {
    int shown = 0;
    while (shown < SHOWN_VALUE_MAX && (unsigned char)value[shown] >= ' ') {
        shown++;
    }
    message_warn("ignoring %s=%.*s: expected %s", option->variable, shown, value, option->accepts);
}

// Most processes have none, and are spared a search for each.
static bool environment_has_options(void) {
    for (char **variable = environ; variable && *variable; variable++) {
        size_t same = 0;
        while (PREFIX[same] && (*variable)[same] == PREFIX[same]) {
            same++;
        }
        if (!PREFIX[same]) {
            return true;
        }
    }
    return false;
}

bool options_load(void) {
    static bool has_defaults;
    static bool has_environment;
    static bool has_options;
    if (has_environment) {
        return has_options;
    }
    has_options = environment_has_options();
    for (size_t index = 0; index < COUNT_OF(options); index++) {
        const struct option *option = &options[index];
        if (!has_defaults) {
            atomic_store(&option_values[index], option->initial);
        }
        const char *value = has_options ? secure_getenv(option->described.variable) : NULL;
        if (value && !option_store(option, value)) {
            warn_of_bad_value(&option->described, value);
        }
    }
    has_defaults = true;
    has_environment = environ != NULL;
    return has_options;
}

bool options_set(const char *name, const char *value) {
    const struct option *option = option_named(name);
    if (!option || !value || !option_store(option, value)) {
        errno = EINVAL;
        return false;
    }
    return true;
}

const _Atomic size_t *options_find(const char *name) {
    const struct option *option = option_named(name);
    if (!option) {
        message_fail("the allocator has no option %s: it is older than its caller", name);
    }
    return &option_values[option - options];
}

const char *options_path(enum option_id option) {
    return option_paths[option == OPTION_PROFILE];
}

const bnd_option *bnd_option_at(size_t index) {
    return index < COUNT_OF(options) ? &options[index].described : NULL;
}

bool bnd_option_check(const char *name, const char *value) {
    const struct option *option = option_named(name);
    size_t parsed = 0;
    return option && value && option_parse(option, text_trimmed(value), &parsed);
}
