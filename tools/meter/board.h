// The memory that the command shares with the meter in every process of one run.
#pragma once

#include <limits.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#define BOARD_VARIABLE "BND_METER_BOARD" // the path of the file that holds it

enum {
    BOARD_VERSION = 1,
    BOARD_ACCOUNTS = 8192,
    BOARD_PROBES = 64, // an account is at most this far from where its process id points
    BOARD_CACHE_LINE = 64,
};

// One process's requested bytes.
struct account {
    _Alignas(BOARD_CACHE_LINE) _Atomic pid_t process; // 0 if never used
    pid_t origin;              // the process that ran exec, from which this one may be forked
    uintptr_t stack;           // where the stack began, which a later exec changes
    _Atomic int64_t live;      // requested and not yet freed
    _Atomic int64_t inherited; // the part of `live` that came with fork
    _Atomic int64_t peak;      // the most that `live` has been
};

// Who answers the program's calls to malloc.
enum takeover {
    TAKEOVER_UNKNOWN, // the meter never ran
    TAKEOVER_DONE,
    TAKEOVER_NOT_LOADED,
    TAKEOVER_PROGRAM_HAS_OWN,
    TAKEOVER_OTHER_LIBRARY,
    TAKEOVER_PASSES_TO_GLIBC,
};

struct board {
    uint32_t version;
    bool check_only;        // stop before main, once `takeover` is filled in
    char library[PATH_MAX]; // the allocator, as LD_PRELOAD names it
    enum takeover takeover;
    char owner[PATH_MAX]; // the library whose malloc comes after the meter's
    _Atomic int64_t peak; // the highest `peak` of any account, present or past
    struct account accounts[BOARD_ACCOUNTS];
};

static inline struct account *board_probe(struct board *board, pid_t process, int probe) {
    return &board->accounts[(process + probe) % BOARD_ACCOUNTS];
}

static inline struct account *board_find(struct board *board, pid_t process) {
    for (int probe = 0; probe < BOARD_PROBES; probe++) {
        if (board_probe(board, process, probe)->process == process) {
            return board_probe(board, process, probe);
        }
    }
    return NULL;
}
