#include "stats.h"

#include "message.h"
#include "process.h"

#include "span_recycler.h"
#include "starter.h"
#include "units.h"

#include <errno.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

_Static_assert(CLASS_END - CLASS_FIRST <= BND_INSPECT_CLASS_LIMIT, "a summary has every class");

static void counters_add(bnd_counters *sum, bnd_counters part) {
    sum->cache_misses += part.cache_misses;
    sum->cache_flushes += part.cache_flushes;
    sum->lock_waits += part.lock_waits;
}

void class_totals_add(struct class_totals *totals, size_t size_class, const struct depot *depot,
                      const struct recycler *recycler) {
    totals->pools += depot->pools;
    totals->taken_blocks += sub_or_zero(depot->pools * size_classes[size_class].blocks,
                                        relaxed_load(&depot->free_blocks));
    totals->recycled_blocks += relaxed_load(&recycler->count);
    totals->cold_bytes += depot->cold_bytes;
    counters_add(&totals->counters, (bnd_counters){depot->refills + recycler->refills,
                                                   depot->flushes + recycler->flushes,
                                                   (uint64_t)relaxed_load(&depot->lock.waits) +
                                                       relaxed_load(&recycler->lock.waits)});
}

static struct class_totals class_count(size_t size_class) {
    struct class_totals totals = {.peak_pools = relaxed_load(&class_pools[size_class].peak)};
    for (size_t shard = 0; shard < shard_count(); shard++) {
        struct recycler *recycler = &recyclers[shard][size_class];
        struct depot *depot = &depots[shard][size_class];
        lock_acquire(&recycler->lock);
        lock_acquire(&depot->lock);
        class_totals_add(&totals, size_class, depot, recycler);
        lock_release(&depot->lock);
        lock_release(&recycler->lock);
    }
    return totals;
}

void census_add_spans(struct census *census, const struct span_shard shards[SHARD_LIMIT]) {
    census->spans = (bnd_counters){0};
    census->recycled_span_bytes = 0;
    for (size_t index = 0; index < SHARD_LIMIT; index++) {
        census->recycled_span_bytes += span_recycler_bytes(&shards[index]);
        census->spans.cache_misses += relaxed_load(&shards[index].blocks_taken);
        census->spans.lock_waits += relaxed_load(&shards[index].lock.waits);
    }
}

void census_add_footprint(struct census *census, const struct footprint *from) {
    census->resident = relaxed_load(&from->resident);
    census->peak = relaxed_load(&from->peak);
    census->metadata = relaxed_load(&from->metadata);
    census->mapped = relaxed_load(&from->mapped);
}

void census_take(struct census *census) {
    process_start_heap();
    caches_count(&census->caches);
    for (size_t size_class = CLASS_FIRST; size_class < CLASS_END; size_class++) {
        census->classes[size_class] = class_count(size_class);
    }
    census_add_spans(census, span_shards);
    census->other_bytes_in_use =
        relaxed_load(&units_bytes_in_use) + relaxed_load(&starter_bytes_in_use);
    census_add_footprint(census, &footprint);
}

static bnd_class_stats class_stats(size_t size_class, struct class_totals totals,
                                   const struct cache_totals *caches) {
    size_t size = size_class_size(size_class);
    size_t cached =
        min_size(caches->blocks[size_class] + totals.recycled_blocks, totals.taken_blocks);
    size_t in_use = totals.taken_blocks - cached;
    size_t blocks = totals.pools * size_classes[size_class].blocks;
    size_t pages = sub_or_zero(totals.pools * UNIT_SIZE, totals.cold_bytes);
    size_t metadata = totals.pools * pool_metadata_size(size_class);
    return (bnd_class_stats){
        .block_size = size,
        .pools = totals.pools,
        .occupancy = blocks ? (double)in_use / (double)blocks : 0,
        .bytes = {.in_use = in_use * size,
                  .cached = cached * size,
                  .free_resident = sub_or_zero(pages, totals.taken_blocks * size),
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
    *stats = class_stats(CLASS_FIRST + index, class_count(CLASS_FIRST + index), &caches);
    return true;
}

static bnd_stats census_totals(const struct census *census) {
    // Read while others work, one thread's frees can be seen without another's allocations.
    size_t span_bytes = census->caches.span_bytes_in_use;
    bnd_stats stats = {
        .in_use = (span_bytes <= PTRDIFF_MAX ? span_bytes : 0) + census->other_bytes_in_use,
        .cached = census->caches.cached_span_bytes + census->recycled_span_bytes,
        .metadata = census->metadata,
    };
    for (size_t size_class = CLASS_FIRST; size_class < CLASS_END; size_class++) {
        bnd_stats bytes =
            class_stats(size_class, census->classes[size_class], &census->caches).bytes;
        stats.in_use += bytes.in_use;
        stats.cached += bytes.cached;
    }
    size_t known = stats.in_use + stats.cached + stats.metadata;
    stats.resident = max_size(census->resident, known);
    stats.free_resident = stats.resident - known;
    stats.released = sub_or_zero(census->mapped, stats.resident - stats.metadata);
    stats.peak = max_size(census->peak, stats.resident);
    return stats;
}

void census_summarize(const struct census *census, bnd_inspection *summary) {
    summary->totals = census_totals(census);
    summary->counters = census->spans;
    summary->threads = census->caches.threads;
    summary->class_count = CLASS_END - CLASS_FIRST;
    for (size_t size_class = CLASS_FIRST; size_class < CLASS_END; size_class++) {
        const struct class_totals *totals = &census->classes[size_class];
        summary->classes[size_class - CLASS_FIRST].stats =
            class_stats(size_class, *totals, &census->caches);
        summary->classes[size_class - CLASS_FIRST].counters = totals->counters;
        counters_add(&summary->counters, totals->counters);
    }
}

void stats_get(bnd_stats *stats) {
    struct census census;
    census_take(&census);
    *stats = census_totals(&census);
}

static size_t kib(size_t bytes) {
    return align_up(bytes, KIB) / KIB;
}

#define BYTES_FORMAT " %10zu %10zu %10zu %10zu %10zu %10zu %10zu"
#define BYTES_VALUES(stats)                                                                      \
    kib((stats).in_use), kib((stats).cached), kib((stats).free_resident), kib((stats).metadata), \
        kib((stats).resident), kib((stats).released), kib((stats).peak)

// Not from argv[0], which servers write their titles over.
static const char *program_name(void) {
    const char *path = (const char *)getauxval(AT_EXECFN);
    return strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
}

void stats_print(int descriptor) {
    message_print(descriptor, "binned: statistics of process %d (%s), in KiB", (int)getpid(),
                  program_name());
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
