#include "plan.h"

#include "targets.h"

#include <err.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>

// jemalloc at its thriftiest: it gives free pages back at once.
#define PURGING_NAME "jemalloc-decay0"
#define USUAL_RIVALS "glibc,jemalloc,mimalloc,tcmalloc"

enum { MOST_RUNS = 1000 };

static const char usage[] =
    "Usage: make bench-malloc ARGS='[OPTION...] [GROUP|WORKLOAD...] [KEY=VALUE...]'\n"
    "\n"
    "  --rivals A,B,...     of " USUAL_RIVALS "," PURGING_NAME "\n"
    "  --with NAME=LIB.so   shows a further library, which no target counts\n"
    "  --runs N             runs of each workload on each allocator\n"
    "  --varied             the second set of sizes, seeds and thread counts\n"
    "  --list               lists the groups, the workloads and their parameters\n"
    "  KEY=VALUE            sets a parameter of each workload that has it, as in seed=7\n";

static const struct {
    const char *rivals;
    size_t runs;
} defaults[GROUP_COUNT] = {
    [GROUP_SPEED] = {USUAL_RIVALS, 3},
    // Waste hardly changes from run to run, and each run has to wait.
    [GROUP_WASTE] = {USUAL_RIVALS "," PURGING_NAME, 1},
    [GROUP_PROGRAMS] = {USUAL_RIVALS, 3},
    // The target is a few percent, so the time goes into more runs and not into more rivals.
    [GROUP_STARTUP] = {"glibc", 9},
    [GROUP_CALLS] = {USUAL_RIVALS, 3},
    [GROUP_SCALE] = {"jemalloc", 1},
};

static struct allocator allocator_named(const char *typed) {
    static const char *const names[] = {"binned", "glibc", "jemalloc", "mimalloc", "tcmalloc"};
    static const char *const purging[] = {"MALLOC_CONF=dirty_decay_ms:0", NULL};
    if (strcasecmp(typed, PURGING_NAME) == 0) {
        struct allocator allocator = allocator_named("jemalloc");
        allocator.name = PURGING_NAME;
        allocator.environment = purging;
        return allocator;
    }
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        if (strcasecmp(typed, names[i]) == 0) {
            struct allocator allocator;
            if (!allocator_find(names[i], &allocator)) {
                errx(EXIT_FAILURE, "%s is not installed; make deps installs it", names[i]);
            }
            return allocator;
        }
    }
    errx(EXIT_FAILURE, "no allocator '%s' is known; there are " USUAL_RIVALS "," PURGING_NAME,
         typed);
}

static void column_add(struct table *table, struct allocator allocator) {
    if (table->column_count == MOST_COLUMNS) {
        errx(EXIT_FAILURE, "at most %d allocators can be compared", MOST_COLUMNS);
    }
    for (size_t i = 0; i < table->column_count; i++) {
        if (strcasecmp(table->columns[i].name, allocator.name) == 0) {
            errx(EXIT_FAILURE, "%s is already being compared", allocator.name);
        }
    }
    table->columns[table->column_count++] = allocator;
}

void plan_columns(const struct plan *plan, enum group group, struct table *table) {
    column_add(table, allocator_named("binned"));
    if (group == GROUP_STARTUP) {
        column_add(table,
                   (struct allocator){.name = EMPTY_NAME, .library = EMPTY_LIBRARY, .inert = true});
    }
    char *names = strdup(plan->rivals ? plan->rivals : defaults[group].rivals);
    for (char *name = strtok(names, ", "); name; name = strtok(NULL, ", ")) {
        column_add(table, allocator_named(name));
    }
    free(names);
    table->rival_count = table->column_count - 1;
    if (table->rival_count == 0) {
        errx(EXIT_FAILURE, "--rivals names no rival");
    }
    for (size_t i = 0; i < plan->extra_count; i++) {
        column_add(table, plan->extras[i]);
    }
}

size_t plan_runs(const struct plan *plan, enum group group) {
    return plan->runs ? plan->runs : defaults[group].runs;
}

static bool name_selects(const char *name, const struct workload *workload) {
    return strcasecmp(name, workload->name) == 0 ||
           strcasecmp(name, group_names[workload->group]) == 0;
}

bool plan_includes(const struct plan *plan, const struct workload *workload) {
    // The scale group needs more memory than most machines have.
    bool included = plan->name_count == 0 && workload->group != GROUP_SCALE;
    for (size_t i = 0; i < plan->name_count; i++) {
        included |= name_selects(plan->names[i], workload);
    }
    return included;
}

size_t plan_settings(const struct plan *plan, const struct workload *workload,
                     const char *settings[MOST_WORDS]) {
    size_t count = 0;
    for (size_t i = 0; i < plan->setting_count; i++) {
        if (workload_takes(workload, plan->settings[i])) {
            settings[count++] = plan->settings[i];
        }
    }
    return count;
}

static void name_check(const char *name) {
    for (const struct workload *workload = workloads; workload->name; workload++) {
        if (name_selects(name, workload)) {
            return;
        }
    }
    errx(EXIT_FAILURE, "no group or workload is called '%s'; --list shows them", name);
}

static void settings_check(const struct plan *plan) {
    bool taken[MOST_WORDS] = {0};
    for (const struct workload *workload = workloads; workload->name; workload++) {
        if (plan_includes(plan, workload)) {
            const char *settings[MOST_WORDS];
            size_t count = plan_settings(plan, workload, settings);
            workload_params(workload, plan->preset, settings, count);
            for (size_t i = 0; i < plan->setting_count; i++) {
                taken[i] |= workload_takes(workload, plan->settings[i]);
            }
        }
    }
    for (size_t i = 0; i < plan->setting_count; i++) {
        if (!taken[i]) {
            errx(EXIT_FAILURE, "none of these workloads takes %s", plan->settings[i]);
        }
    }
}

static size_t runs_parse(const char *text) {
    char *end;
    long runs = strtol(text, &end, 10);
    if (*end || runs < 1 || runs > MOST_RUNS) {
        errx(EXIT_FAILURE, "--runs takes a number from 1 to %d, not '%s'", MOST_RUNS, text);
    }
    return (size_t)runs;
}

static struct allocator extra_parse(char *text) {
    char *equals = strchr(text, '=');
    if (!equals || equals == text) {
        errx(EXIT_FAILURE, "--with takes NAME=LIB.so, not '%s'", text);
    }
    *equals = '\0';
    const char *library = realpath(equals + 1, NULL);
    if (!library) {
        err(EXIT_FAILURE, "--with %s: %s", text, equals + 1);
    }
    return (struct allocator){.name = text, .library = library};
}

// Returns whether --list was among them.
static bool options_parse(struct plan *plan, int argc, char **argv) {
    static const struct option options[] = {{"rivals", required_argument, NULL, 'r'},
                                            {"with", required_argument, NULL, 'w'},
                                            {"runs", required_argument, NULL, 'n'},
                                            {"varied", no_argument, NULL, 'v'},
                                            {"list", no_argument, NULL, 'l'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    bool list = false;
    for (int option; (option = getopt_long(argc, argv, "h", options, NULL)) != -1;) {
        switch (option) {
        case 'r':
            plan->rivals = optarg;
            break;
        case 'w':
            plan->extras[plan->extra_count++] = extra_parse(optarg);
            break;
        case 'n':
            plan->runs = runs_parse(optarg);
            break;
        case 'v':
            plan->preset = PRESET_VARIED;
            break;
        case 'l':
            list = true;
            break;
        default:
            fputs(usage, option == 'h' ? stdout : stderr);
            exit(option == 'h' ? EXIT_SUCCESS : EXIT_FAILURE);
        }
    }
    return list;
}

void plan_parse(struct plan *plan, int argc, char **argv) {
    if (argc > MOST_WORDS) {
        errx(EXIT_FAILURE, "at most %d arguments are taken", MOST_WORDS - 1);
    }
    if (options_parse(plan, argc, argv)) {
        workloads_list(plan->preset);
        exit(EXIT_SUCCESS);
    }
    for (int i = optind; i < argc; i++) {
        if (strchr(argv[i], '=')) {
            plan->settings[plan->setting_count++] = argv[i];
        } else {
            name_check(argv[i]);
            plan->names[plan->name_count++] = argv[i];
        }
    }
    settings_check(plan);
}
