#include "gc/mark.h"

#include "gc/cluster.h"
#include "gc/cycle.h"
#include "gc/parallel.h"
#include "gc/roots.h"
#include "objects/object.h"

// Scans again the marked objects of one chunk in which some could not be queued.
static bool overflow_feed(struct marker *marker) {
    struct chunk *chunk = chunk_next(SET_OVERFLOWED, &(size_t){0});
    if (!chunk) {
        return false;
    }
    chunk_leave(chunk, SET_OVERFLOWED);
    for (size_t word = 0; word < chunk->word_count; word++) {
        for (uint64_t bits = chunk_bitmap(chunk, BITMAP_MARKED)[word]; bits; bits &= bits - 1) {
            bnd_object *object = chunk_object(chunk, word, bits_lowest(bits));
            if (object_has(object, BND_CLUSTERED)) {
                cluster_reach(marker, object);
            }
            marker_scan(marker, object);
        }
    }
    return true;
}

// Scopes and root callbacks have no barrier, so marking can end only in a step that has both looked
// at them and followed all that it found.
static bool mark_to_end(struct marker *marker, struct budget *budget) {
    static uint64_t rescan_cost;
    static bool rescan_was_put_off;
    bool rescanned = false;
    while (markers_drain(budget)) {
        if (clusters_feed_new(marker) || overflow_feed(marker)) {
            if (budget_is_spent(budget)) {
                return false;
            }
        } else if (rescanned) {
            return true;
        } else {
            rescan_was_put_off = !rescan_was_put_off && budget_left(budget) < rescan_cost;
            if (rescan_was_put_off) {
                return false;
            }
            uint64_t started = clock_now();
            roots_rescan(marker);
            rescan_cost = clock_now() - started;
            rescanned = true;
        }
    }
    return false;
}

bool mark_step(struct budget *budget) {
    log_submit(&mutator); // hooks may have stored
    bool done = mark_to_end(markers_first(), budget);
    markers_count();
    return done;
}
