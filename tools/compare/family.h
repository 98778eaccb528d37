// Knows which processes a run has started. This process adopts orphans, so every one of them has
// a line of parents that ends here, whatever it does to its session or group.
#pragma once

#include "procfs.h"

#include <stddef.h>

enum role {
    ROLE_STRANGER,
    ROLE_PROGRAM, // the program or one of its descendants: measured
    ROLE_HELPER,  // from --prepare, --ready or --load: only cleared up
};

struct member {
    pid_t process;
    enum role role;
    struct process_facts facts; // as of when it was found, or last sampled
    unsigned samples;           // how many have seen it
    unsigned unmetered;         // how many in a row found it without an account
};

struct family {
    pid_t program; // 0 until it starts
    pid_t helper;  // the latest
    pid_t *seen;   // every process on the machine at the last scan, in order
    size_t seen_count;
    pid_t newest;           // process_newest() at that scan
    unsigned skipped_scans; // since then
    struct member *members; // parents before their children
    size_t member_count;
};

// Whatever runs at this point is a stranger.
void family_start(struct family *family);
void family_scan(struct family *family);
// Scans only if a process may have started.
void family_refresh(struct family *family);
struct member *family_find(const struct family *family, pid_t process);
void family_free(struct family *family);
