#include "procfs.h"

#include "tools/common/support.h"

#include <dirent.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { TEXT_SIZE = 16384, KIB = 1024 };

// The fields of /proc/PID/stat, numbered as in proc(5).
enum {
    STAT_STATE = 3,
    STAT_PARENT = 4,
    STAT_SESSION = 6,
    STAT_FLAGS = 9,
    STAT_FIRST_FAULTS = 10,
    STAT_LAST_FAULTS = 13,
    STAT_CHILD_USER_TICKS = 16,
    STAT_CHILD_SYSTEM_TICKS = 17,
    STAT_START_STACK = 28,
};
enum { FLAG_FORKED_WITHOUT_EXEC = 0x40 };

static bool process_file_read(pid_t process, const char *name, char text[TEXT_SIZE]) {
    char path[NAME_MAX];
    snprintf(path, sizeof path, "/proc/%d/%s", process, name);
    return file_read_start(path, text, TEXT_SIZE) > 0;
}

bool process_facts_read(pid_t process, struct process_facts *facts) {
    char text[TEXT_SIZE];
    if (!process_file_read(process, "stat", text)) {
        return false;
    }
    // The name may hold anything, parentheses too.
    const char *name = strchr(text, '(');
    char *cursor = strrchr(text, ')');
    if (!name || !cursor) {
        return false;
    }
    *cursor = '\0';
    cursor += strlen(") S");
    unsigned long long fields[STAT_START_STACK + 1] = {0};
    for (int i = STAT_STATE + 1; i <= STAT_START_STACK; i++) {
        fields[i] = strtoull(cursor, &cursor, 10);
    }
    *facts = (struct process_facts){
        .parent = (pid_t)fields[STAT_PARENT],
        .session = (pid_t)fields[STAT_SESSION],
        .forked = fields[STAT_FLAGS] & FLAG_FORKED_WITHOUT_EXEC,
        .reaped_cpu = (double)(fields[STAT_CHILD_USER_TICKS] + fields[STAT_CHILD_SYSTEM_TICKS]) /
                      (double)sysconf(_SC_CLK_TCK),
        .stack = (uintptr_t)fields[STAT_START_STACK],
    };
    for (int i = STAT_FIRST_FAULTS; i <= STAT_LAST_FAULTS; i++) {
        facts->faults += (double)fields[i];
    }
    snprintf(facts->name, sizeof facts->name, "%.*s", PROCESS_NAME_SIZE - 1, name + 1);
    return true;
}

static bool size_parse(const char *text, const char *label, double *bytes) {
    const char *line = strstr(text, label);
    if (line) {
        *bytes = (double)strtoull(line + strlen(label), NULL, 10) * KIB;
    }
    return line != NULL;
}

static bool status_parse(const char *text, struct process_memory *memory) {
    return size_parse(text, "\nVmHWM:", &memory->mark) &&
           size_parse(text, "\nVmRSS:", &memory->resident) &&
           size_parse(text, "\nRssAnon:", &memory->anonymous) &&
           size_parse(text, "\nRssFile:", &memory->file) &&
           size_parse(text, "\nRssShmem:", &memory->shared);
}

// Once the main thread has ended, only the other threads' entries show the memory.
static bool threads_memory_read(pid_t process, struct process_memory *memory) {
    char text[TEXT_SIZE];
    snprintf(text, sizeof text, "/proc/%d/task", process);
    DIR *threads = opendir(text);
    if (!threads) {
        return false;
    }
    bool found = false;
    for (struct dirent *entry = NULL; !found && (entry = readdir(threads));) {
        pid_t thread = (pid_t)strtol(entry->d_name, NULL, 10);
        found = thread && process_file_read(thread, "status", text) && status_parse(text, memory);
    }
    closedir(threads);
    return found;
}

bool process_memory_read(pid_t process, struct process_memory *memory) {
    char text[TEXT_SIZE];
    return process_file_read(process, "status", text) &&
           (status_parse(text, memory) || threads_memory_read(process, memory));
}

void process_memory_apportion(pid_t process, struct process_memory *memory) {
    char text[TEXT_SIZE];
    if (process_file_read(process, "smaps_rollup", text)) {
        size_parse(text, "\nPss_Anon:", &memory->anonymous);
        size_parse(text, "\nPss_Shmem:", &memory->shared);
    }
}

pid_t process_newest(void) {
    char text[NAME_MAX];
    const char *last =
        file_read_start("/proc/loadavg", text, sizeof text) > 0 ? strrchr(text, ' ') : NULL;
    return last ? (pid_t)strtol(last, NULL, 10) : 0;
}
