// Another process's memory, and the directory in it.
#pragma once

#include "directory.h"

struct remote {
    pid_t process;
    int error; // of the first transfer that failed
    struct directory directory;
};

// Returns 0, or an error number as <binned/inspect.h> lists them.
int remote_open(struct remote *remote, pid_t process);

// These return false, and set `error`, if they fail. A failed read leaves zeros.
bool remote_read(struct remote *remote, void *to, const void *from, size_t size);
bool remote_write(struct remote *remote, void *to, const void *from, size_t size);
size_t remote_word(struct remote *remote, const void *address);
bool remote_flag(struct remote *remote, const _Atomic bool *address);
// Opens /proc/PID/maps.
int remote_open_maps(pid_t process);
