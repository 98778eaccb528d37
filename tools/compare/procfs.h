// What /proc says of one process. Each call returns false once the process is gone.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum { PROCESS_NAME_SIZE = 16 };

struct process_facts {
    char name[PROCESS_NAME_SIZE];
    pid_t parent;
    pid_t session;
    bool forked;       // has not run exec, so it shares pages with its parent
    double faults;     // its own, and those of the children that it has waited for
    double reaped_cpu; // seconds that those children used
    uintptr_t stack;   // where its stack began; 0 if we may not know
};
bool process_facts_read(pid_t process, struct process_facts *facts);

// In bytes.
struct process_memory {
    double resident; // the sum of the next three
    double anonymous;
    double shared;
    double file;
    double mark; // the most that `resident` has been since exec
};
bool process_memory_read(pid_t process, struct process_memory *memory);
// Cuts `anonymous` and `shared` to this process's share of each page. Slow: it walks page tables.
void process_memory_apportion(pid_t process, struct process_memory *memory);

// The newest process or thread id on the machine.
pid_t process_newest(void);
