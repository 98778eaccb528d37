#include "stats.h"

#include "cache_registry.h"
#include "depot.h"
#include "footprint.h"
#include "message.h"
#include "process.h"
#include "recycler.h"
#include "starter.h"
#include "units.h"

#include <errno.h>
#include <unistd.h>

static bnd_class_stats class_stats(size_t size_class, const struct cache_totals *caches) {
    struct class_totals totals = depots_count(size_class);
    size_t size = size_class_size(size_class);
    size_t cached =
        min_size(caches->blocks[size_class] + recyclers_count(size_class), totals.taken_blocks);
    size_t in_use = totals.taken_blocks - cached;
    size_t blocks = totals.pools * size_classes[size_class].blocks;
    size_t pages = totals.pools * UNIT_SIZE - totals.cold_bytes;
    size_t metadata = totals.pools * pool_metadata_size(size_class);
    return (bnd_class_stats){
        .block_size = size,
        .pools = totals.pools,
        .occupancy = blocks ? (double)in_use / (double)blocks : 0,
        .bytes = {.in_use = in_use * size,
                  .cached = cached * size,
                  .free_resident = pages - totals.taken_blocks * size,
                  .released = totals.cold_bytes,
                  .metadata = metadata,
                  .resident = pages + metadata,
                  .peak = totals.peak_pools * UNIT_SIZE},
    };
}

bool stats_get_class(size_t index, bnd_class_stats *stats) {
    process_start_heap();
    if (index >= CLASS_END - CLASS_FIRST) {
        return false;
    }
    struct cache_totals caches;
    caches_count(&caches);
    *stats = class_stats(CLASS_FIRST + index, &caches);
    return true;
}

void stats_get(bnd_stats *stats) {
    process_start_heap();
    struct cache_totals caches;
    caches_count(&caches);

    // Read while others work, one thread's frees can be seen without another's allocations.
    size_t span_bytes = caches.span_bytes_in_use <= PTRDIFF_MAX ? caches.span_bytes_in_use : 0;
    *stats = (bnd_stats){
        .in_use = span_bytes + units_in_use() + starter_in_use(),
        .cached = caches.cached_span_bytes,
        .metadata = relaxed_load(&footprint.metadata),
    };
    for (size_t size_class = CLASS_FIRST; size_class < CLASS_END; size_class++) {
        bnd_stats bytes = class_stats(size_class, &caches).bytes;
        stats->in_use += bytes.in_use;
        stats->cached += bytes.cached;
    }
    size_t known = stats->in_use + stats->cached + stats->metadata;
    stats->resident = max_size(relaxed_load(&footprint.resident), known);
    stats->free_resident = stats->resident - known;
    stats->released =
        sub_or_zero(relaxed_load(&footprint.mapped), stats->resident - stats->metadata);
    stats->peak = max_size(relaxed_load(&footprint.peak), stats->resident);
}

static size_t kib(size_t bytes) {
    return align_up(bytes, KIB) / KIB;
}

#define BYTES_FORMAT " %10zu %10zu %10zu %10zu %10zu %10zu %10zu"
#define BYTES_VALUES(stats)                                                                      \
    kib((stats).in_use), kib((stats).cached), kib((stats).free_resident), kib((stats).metadata), \
        kib((stats).resident), kib((stats).released), kib((stats).peak)

void stats_print(int descriptor) {
    message_print(descriptor, "binned: statistics of process %d (%s), in KiB", (int)getpid(),
                  program_invocation_short_name);
    message_print(descriptor, "%6s %10s %10s %10s %10s %10s %10s %10s %7s %9s", "class", "in use",
                  "cached", "free", "metadata", "resident", "released", "peak", "pools",
                  "occupancy");
    bnd_class_stats row;
    for (size_t index = 0; stats_get_class(index, &row); index++) {
        if (row.bytes.peak) {
            message_print(descriptor, "%6zu" BYTES_FORMAT " %7zu %8u%%", row.block_size,
                          BYTES_VALUES(row.bytes), row.pools, (unsigned)(row.occupancy * 100));
        }
    }
    bnd_stats all;
    stats_get(&all);
    message_print(descriptor, "%6s" BYTES_FORMAT, "all", BYTES_VALUES(all));
}
