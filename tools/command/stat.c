// binned stat: reads a running process's heap, or has it carry out a command.
#include "commands.h"
#include "flags.h"
#include "tools/common/text.h"
#include "tools/profile/files.h"
#include "tools/stat/reading.h"

#include <errno.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <time.h>
#include <unistd.h>

#define CLEAR_SCREEN "\033[H\033[J"

enum { FLAG_JSON, FLAG_PROMETHEUS, FLAG_WATCH, FLAG_INTERVAL, FLAG_TIMES, FLAG_COUNT };

static const struct flag flags[FLAG_COUNT] = {
    [FLAG_JSON] = {"json", NULL, "write JSON, one line for each reading"},
    [FLAG_PROMETHEUS] = {"prometheus", NULL, "write Prometheus text"},
    [FLAG_WATCH] = {"watch", NULL, "refresh until the process ends"},
    [FLAG_INTERVAL] = {"interval", "TIME", "refresh this often, as in 500ms (default: 1s)"},
    [FLAG_TIMES] = {"count", "N", "refresh, and stop after this many readings"},
};

static void flag_accept(size_t index, const char *value, void *values) {
    ((const char **)values)[index] = flag_value(&flags[index], value);
}

static pid_t process_parse(const char *text) {
    char *end = NULL;
    long number = strtol(text, &end, 10);
    if (end[strspn(end, " \r\n")] || number <= 0 || number > INT_MAX) {
        fail("'%s' is not a process id", text);
    }
    return (pid_t)number;
}

static void process_file_read(pid_t process, const char *name, char *text, size_t size) {
    char *path = text_format("/proc/%d/task/%d/%s", process, process, name);
    *text = '\0';
    file_read_start(path, text, size);
    free(path);
}

// The id that a shell gives is often that of a wrapper, such as binned profile. 0 if it is not.
static pid_t process_child_on_binned(pid_t process) {
    char children[BUFSIZ];
    process_file_read(process, "children", children, sizeof children);
    static bnd_inspection heap;
    pid_t child = 0;
    for (char *next = children; (child = (pid_t)strtol(next, &next, 10));) {
        if (bnd_inspect(child, &heap) && heap.totals.peak) {
            break;
        }
    }
    return child;
}

__attribute__((noreturn)) static void inspection_fail(pid_t process, int error) {
    switch (error) {
    case ESRCH:
        fail("there is no process %d", process);
    case ENOENT:
        fail("process %d does not run on Binned", process);
    case EPERM:
        fail("not allowed to read process %d: that takes its user, or root if "
             "kernel.yama.ptrace_scope is above 0",
             process);
    case EPROTO:
        fail("process %d runs on another version of Binned; use that version's command", process);
    default:
        fail("cannot read process %d: %s", process, strerror(error));
    }
}

// This command has the allocator in it too, with a heap that it never uses.
static void process_check(pid_t process, bnd_inspection *heap) {
    int error = bnd_inspect(process, heap) ? 0 : errno;
    pid_t child =
        error == ENOENT || (!error && !heap->totals.peak) ? process_child_on_binned(process) : 0;
    if (child) {
        fail("process %d has no heap of Binned's, but its child %d does", process, child);
    }
    if (error) {
        inspection_fail(process, error);
    }
}

static bool reading_take(pid_t process, struct reading *reading) {
    *reading = (struct reading){process, .time = clock_seconds(CLOCK_REALTIME),
                                .clock = clock_seconds(CLOCK_MONOTONIC)};
    process_file_read(process, "comm", reading->name, sizeof reading->name);
    reading->name[strcspn(reading->name, "\n")] = '\0';
    return bnd_inspect(process, &reading->heap);
}

static void seconds_sleep(double seconds) {
    double whole = 0, fraction = modf(fmin(seconds, INT_MAX), &whole);
    nanosleep(&(struct timespec){(time_t)whole, (long)(fraction * 1e9)}, NULL);
}

static void readings_show(pid_t process, const char *const *values) {
    bool refreshes = values[FLAG_WATCH] || values[FLAG_INTERVAL] || values[FLAG_TIMES];
    double interval = values[FLAG_INTERVAL] ? flag_seconds("interval", values[FLAG_INTERVAL]) : 1;
    long count = flag_number("count", values[FLAG_TIMES], 1, INT_MAX, refreshes ? LONG_MAX : 1);
    static struct reading now, earlier;
    process_check(process, &now.heap);
    for (long i = 0; i < count && fflush(stdout) == 0; i++, earlier = now) {
        seconds_sleep(i ? interval : 0);
        if (!reading_take(process, &now)) {
            if (i && (errno == ESRCH || errno == ENOENT)) {
                complain("process %d has ended, or left Binned", process);
                return;
            }
            inspection_fail(process, errno);
        }
        if (values[FLAG_JSON]) {
            reading_write_json(&now, stdout);
        } else if (values[FLAG_PROMETHEUS]) {
            fputs(i ? "\n" : "", stdout);
            reading_write_prometheus(&now, stdout);
        } else {
            fputs(refreshes && isatty(STDOUT_FILENO) ? CLEAR_SCREEN : i ? "\n" : "", stdout);
            reading_write_text(&now, i ? &earlier : NULL, stdout);
        }
    }
}

static void command_send(pid_t process, const char *word, const char *argument) {
    static const char *const names[] = {[BND_COMMAND_TRIM] = "trim",
                                        [BND_COMMAND_START] = "start",
                                        [BND_COMMAND_STOP] = "stop",
                                        [BND_COMMAND_SNAPSHOT] = "snapshot"};
    bnd_command command = BND_COMMAND_TRIM;
    while (strcasecmp(word, names[command]) != 0) {
        if (++command == COUNT_OF(names)) {
            fail("'%s' is none of trim, start, stop and snapshot", word);
        }
    }
    if (argument && command != BND_COMMAND_START && command != BND_COMMAND_SNAPSHOT) {
        fail("%s takes nothing after it, not '%s'", names[command], argument);
    }
    static bnd_inspection heap;
    process_check(process, &heap);
    if (!heap.has_control) {
        fail("process %d takes no commands; start it with binned run --control, or "
             "BINNED_CONTROL=on",
             process);
    }
    char *path = argument && command == BND_COMMAND_SNAPSHOT ? files_claim(argument) : NULL;
    char reply[BND_INSPECT_TEXT_SIZE] = "";
    bool done = bnd_inspect_command(process, command, path ? path : argument, reply);
    if (!done && !*reply) {
        inspection_fail(process, errno);
    }
    if (!done) {
        fail("%s", text_printable(reply));
    }
    text_line_write(stdout, "%s", reply);
    free(path);
}

int stat_main(int count, char **words) {
    static const struct syntax syntax = {
        .operands = "PID [COMMAND]",
        .about = "Shows the totals and size classes of a process that runs on Binned, without "
                 "stopping it.",
        .notes = "Commands, for a process that was started with binned run --control:\n"
                 "  trim                     give every free page back to the OS\n"
                 "  start [RATE|exact]       start sampling, as in start 64K\n"
                 "  stop                     stop sampling\n"
                 "  snapshot [FILE]          write a profile and a memory report",
        .flags = flags,
        .flag_count = FLAG_COUNT,
        .accept = flag_accept,
    };
    enum { WORD_PROCESS = 1, WORD_COMMAND, WORD_ARGUMENT };
    const char *values[FLAG_COUNT] = {0};
    size_t last = flags_parse_operands(&syntax, count, words, values);
    if (last < WORD_PROCESS || last > WORD_ARGUMENT) {
        fail("name one process: binned stat [options] PID [COMMAND]");
    }
    if (values[FLAG_JSON] && values[FLAG_PROMETHEUS]) {
        fail("choose one of --json and --prometheus");
    }
    pid_t process = process_parse(words[WORD_PROCESS]);
    if (last == WORD_PROCESS) {
        readings_show(process, values);
        return EXIT_SUCCESS;
    }
    for (size_t i = 0; i < FLAG_COUNT; i++) {
        if (values[i]) {
            fail("--%s is for readings, and cannot go with '%s'", flags[i].name,
                 words[WORD_COMMAND]);
        }
    }
    command_send(process, words[WORD_COMMAND], last == WORD_ARGUMENT ? words[WORD_ARGUMENT] : NULL);
    return EXIT_SUCCESS;
}
