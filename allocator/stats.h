// Adds up the heap's state on request. Nothing is counted on the fast paths.
#pragma once

#include "cache_registry.h"
#include "footprint.h"
#include "recycler.h"
#include "span_shard.h"

#include <binned/inspect.h>

struct class_totals {
    size_t pools;
    size_t peak_pools;
    size_t taken_blocks; // in use, cached or recycled
    size_t recycled_blocks;
    size_t cold_bytes;
    bnd_counters counters;
};

// The raw counts, of this process or of another.
struct census {
    struct cache_totals caches;
    struct class_totals classes[CLASS_END];
    bnd_counters spans;
    size_t recycled_span_bytes;
    size_t other_bytes_in_use;               // lent units, and the starter's blocks
    size_t resident, peak, metadata, mapped; // from the footprint
};

void class_totals_add(struct class_totals *totals, size_t size_class, const struct depot *depot,
                      const struct recycler *recycler);
void census_add_spans(struct census *census, const struct span_shard shards[SHARD_LIMIT]);
void census_add_footprint(struct census *census, const struct footprint *from);
void census_take(struct census *census);
// Fills in all but what concerns profiling.
void census_summarize(const struct census *census, bnd_inspection *summary);

void stats_get(bnd_stats *stats);
bool stats_get_class(size_t index, bnd_class_stats *stats);
void stats_print(int descriptor);
