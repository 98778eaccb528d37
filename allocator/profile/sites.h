// Call sites: each distinct stack is kept once, and for good.
#pragma once

#include "allocator/lock.h"
#include "unwinder.h"

#define PIECE_FRAMES 6

// Stacks are kept in pieces, counted from the outermost frame, so that they share their outer
// parts.
struct stack {
    const struct stack *outer; // or NULL
    struct site *first_site;   // of those whose stack ends here
    size_t count;
    uintptr_t frames[PIECE_FRAMES]; // innermost first
};

// Of recorded blocks, not scaled.
struct amount {
    size_t blocks;
    size_t bytes;
};

// What one record of a profile stands for: a stack, an object class, and a range of sizes.
struct site {
    struct site *next;                  // the one made before it
    struct site *_Atomic next_of_stack; // from its first site on
    const struct stack *stack;
    const char *class_name; // NULL but for objects

    // These belong to the snapshot that is being taken.
    struct amount found;
    double pinned;       // scaled
    double stack_pinned; // in a stack's first site: of all its sites

    // These belong to peak.c.
    struct amount live;
    struct amount at_peak;
    uint64_t peak_seen; // the number of the peak that `at_peak` is of
    double pinned_at_peak;
};

// NULL for lack of memory.
struct site *site_intern(const struct trace *trace, const char *class_name, size_t size_range);
struct site *sites_newest(void);
void sites_visit_locks(lock_visitor *visit);

// Copies the frames, innermost first, and returns how many there are.
size_t stack_unfold(const struct stack *stack, uintptr_t frames[STACK_DEPTH]);
