// The write barrier and its log.
//
// Between cycles it keeps the rule that the next young cycle finds every reference from a marked
// object to an unmarked one. While a cycle marks, it keeps the rule that the marker sees every
// stored object. It only appends to a log, and leaves the cache misses to the collector's budget.
#pragma once

#include "objects/mutator.h"

#include <binned/objects/store.h>

// The values of bnd_header.watch.
enum watch {
    WATCH_NONE,    // not scanned yet, or already logged for another scan
    WATCH_SCANNED, // a store logs the owner, once
    WATCH_WIDE,    // too big to scan again for one store, so each store logs its value
    WATCH_WAITING, // dead, and on the list of objects that are not ready to finish
};

// Added to the address in a log entry.
enum log_tag {
    LOG_MARK,
    LOG_MARK_CONDEMNED, // an object made during the cycle survives without a mark, and stays young
    LOG_SCAN,           // mark it, and scan it even if it was marked
    LOG_TAG_MASK = 3,
};

enum {
    PACKET_ENTRIES = 510, // 4 KiB in all
    SLICE_LENGTH = 512,   // longer arrays are scanned this much at a time, from the front
};

// A piece of the log, or of a mark stack.
struct packet {
    struct packet *next;
    size_t count;
    uintptr_t entries[PACKET_ENTRIES];
};

// Cannot fail: without memory it marks the object and puts its chunk in SET_OVERFLOWED.
void log_append(const void *object, enum log_tag tag);
// Passes the thread's part of the log to the collector.
void log_submit(struct mutator *thread);
bool log_is_pending(void);
// The caller frees the packet. NULL if the log is empty.
struct packet *log_take(void);
// How many entries have ever been submitted.
size_t log_total(void);
// Empties the log in constant time. Its packets are freed by log_free_discarded.
void log_discard(void);
// Frees a few, and returns false once none is left.
bool log_free_discarded(void);
// Has the collector scan every marked object again.
void log_declare_lost(void);

// Lets an object that the program has just come by survive the cycle that is marking.
static inline void object_shade(const void *object) {
    if (unlikely(heap.stage == STAGE_MARKING)) {
        log_append(object, LOG_MARK_CONDEMNED);
    }
}
