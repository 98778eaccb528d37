// Scans that are too long for one piece, such as a wide array's. Any marker takes the next slice.
#pragma once

#include "gc/marker.h"

// It runs from the front. The length is read afresh for each slice, since the program runs between
// steps.
struct task {
    size_t (*length)(const struct task *task);
    void (*scan)(struct marker *marker, const struct task *task, size_t from, size_t to);
    size_t slice_length;
    void *subject;
    const struct part *part; // for arrays
    size_t position;         // where the next slice starts
    struct task *next;       // in the list of pending ones
};

// Runs it at once if it is short, or if memory ran out.
void task_start(struct marker *marker, struct task task);
// Returns false if no task is pending.
bool task_run_slice(struct marker *marker);
bool tasks_are_pending(void);
