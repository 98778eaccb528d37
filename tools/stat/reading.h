// One reading of a running process's heap, as text, JSON or Prometheus text.
#pragma once

#include <binned/inspect.h>
#include <stdio.h>

struct reading {
    pid_t process;
    char name[sizeof "fifteen letters\n"]; // the kernel's for it
    double time;                           // in seconds since 1970
    double clock;                          // the same moment on CLOCK_MONOTONIC
    bnd_inspection heap;
};

// With an `earlier` reading, the counters are shown as rates since then.
void reading_write_text(const struct reading *reading, const struct reading *earlier, FILE *stream);
// On one line.
void reading_write_json(const struct reading *reading, FILE *stream);
void reading_write_prometheus(const struct reading *reading, FILE *stream);
