// The meter is preloaded in front of an allocator, and counts the bytes that the program requests.
// It takes no lock and never calls malloc for itself, so it is safe in any thread and across fork.
#pragma once

#include "board.h"

#include <stddef.h>

#define METER_API __attribute__((visibility("default")))

// shadow.c: what was requested at each address.
struct note {
    size_t size;
    uint8_t generation; // which process of a chain of forks asked; 0 if there is no block here
};
void shadow_put(const void *block, struct note note);
struct note shadow_take(const void *block);

// ledger.c: the sums. A block may be entered again, as when new calls malloc: the last size counts.
void *ledger_enter(void *block, size_t size); // returns `block`, which may be NULL
struct note ledger_remove(const void *block);
void ledger_restore(const void *block, struct note note);

// takeover.c
bool meter_sees_malloc(void);
enum takeover takeover_check(struct board *board);

// next.c: the definition that the program would have got without the meter; NULL if there is none.
void *next_find(const char *name, void *_Atomic *cache);
#define NEXT(function)                                         \
    __extension__({                                            \
        static void *_Atomic cache;                            \
        (__typeof__(&(function)))next_find(#function, &cache); \
    })
void next_free(void *block);
