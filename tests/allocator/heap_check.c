#include "heap_check.h"

#include "allocator/depot.h"
#include "allocator/footprint.h"
#include "allocator/span_free.h"
#include "allocator/starter.h"
#include "allocator/units.h"

struct tally {
    size_t mapped;
    size_t resident;
    size_t internal; // spans that hold metadata
    size_t lent;     // resident in units that another layer holds
    size_t idle[IDLE_KINDS];
    size_t free_blocks[SHARD_LIMIT][CLASS_END];
    uintptr_t checked; // the end of the last segment whose spans were walked
};

static bool page_is_free(const struct pool *pool, size_t page) {
    const struct size_class *layout = &size_classes[pool->size_class];
    size_t last = min_size(((page + 1) * os_page_size - 1) / layout->size, layout->blocks - 1U);
    for (size_t index = page * os_page_size / layout->size; index <= last; index++) {
        if (!pool_block_is_free(pool, pool->start + index * layout->size)) {
            return false;
        }
    }
    return true;
}

static void check_pool(struct tally *tally, uintptr_t unit) {
    const struct pool *pool = pool_of(unit);
    REQUIRE(pool->start == unit && pool->span->start == unit && pool->span->size == UNIT_SIZE);
    REQUIRE(pool->size_class == tag_class(map_tag(unit)) ||
            (pool->is_watched && tag_is_watched(map_tag(unit))));
    size_t free_count = 0;
    for (size_t word = 0; word * WORD_BITS < size_classes[pool->size_class].blocks; word++) {
        REQUIRE(word >= pool->first_word || !pool->free_bits[word]);
        free_count += bit_count(pool->free_bits[word]);
    }
    REQUIRE(free_count == pool->free_count);
    REQUIRE((pool->shelf == SHELF_NONE) == (free_count == 0));
    for (size_t page = 0; page < UNIT_SIZE / os_page_size; page++) {
        bool resident = map_page_is_resident(unit + page * os_page_size);
        bool is_free = page_is_free(pool, page);
        REQUIRE(resident || is_free);
        bool is_idle = pool->idle_pages >> page & 1;
        bool may_be_refused = pool->keyless_pages >> page & 1;
        REQUIRE(is_idle ? resident && is_free : !resident || !is_free || may_be_refused);
    }
    tally->idle[IDLE_IN_POOLS] += page_mask_bytes(pool->idle_pages);
    tally->free_blocks[pool->shard][pool->size_class] += free_count;
}

static void check_span(struct tally *tally, const struct span *span) {
    struct range range = span_range(span);
    REQUIRE(!span->after || (span->after->before == span && span->after->start == range.end));
    if (span->is_free) {
        REQUIRE(!span->after || !span->after->is_free);
        REQUIRE(span->cold == map_cold_bytes(range_inner(range, os_page_size)));
        tally->idle[IDLE_IN_SPANS] += free_span_idle(span);
    } else if (span->use == SPAN_BLOCK || span->use == SPAN_CACHED) {
        REQUIRE(span_starting_at(span->start) == span && span->size >= SPAN_MIN);
        REQUIRE(span->usable <= span->size);
        REQUIRE(map_cold_bytes(range_outer(range, os_page_size)) == 0);
    } else if (span->use == SPAN_INTERNAL) {
        tally->internal += span->size;
    }
}

static const struct span *span_in_unit(uintptr_t unit) {
    if (tag_class(map_tag(unit))) {
        return pool_of(unit)->span;
    }
    const struct span *found = NULL;
    for (uintptr_t slot = unit; slot < unit + UNIT_SIZE && !found; slot += SPAN_SLOT) {
        found = *map_span(slot);
    }
    return found;
}

static void check_segment(struct tally *tally, const struct span *span, uintptr_t unit) {
    while (span->before) {
        span = span->before;
    }
    // The units before this one were taken for free.
    struct range passed = {span->start, unit};
    tally->idle[IDLE_IN_SPANS] -= range_size(passed) - map_cold_bytes(passed);
    for (; span; span = span->after) {
        check_span(tally, span);
        tally->checked = span_range(span).end;
    }
}

static void check_unit(struct tally *tally, uintptr_t unit) {
    unsigned tag = map_tag(unit);
    size_t resident = page_mask_bytes(*map_resident(unit));
    if (tag == TAG_FOREIGN || tag == TAG_UNMAPPED) {
        REQUIRE(!resident);
        return;
    }
    tally->mapped += UNIT_SIZE;
    tally->resident += resident;
    tally->lent += tag == TAG_OWNED ? resident : 0;
    if (tag_class(tag)) {
        check_pool(tally, unit);
    }
    if (unit >= tally->checked) {
        const struct span *span = span_in_unit(unit);
        if (span) {
            check_segment(tally, span, unit);
        } else {
            tally->idle[IDLE_IN_SPANS] += resident;
        }
    }
}

void heap_check(void) {
    static struct tally tally;
    footprint_settle_idle();
    tally = (struct tally){0};
    for (uintptr_t leaf = 0; leaf < MAP_LEAVES; leaf++) {
        for (size_t unit = 0; map_root[leaf] && unit < LEAF_UNITS; unit++) {
            check_unit(&tally, leaf << LEAF_SHIFT | unit << UNIT_SHIFT);
        }
    }
    // Regions map their own memory.
    REQUIRE(units_bytes_in_use >= tally.lent);
    tally.mapped += units_bytes_in_use - tally.lent;
    tally.resident += units_bytes_in_use - tally.lent;
    REQUIRE(tally.mapped == footprint.mapped);
    REQUIRE(tally.resident - tally.internal + footprint.metadata + starter_charged() ==
            footprint.resident);
    REQUIRE(tally.idle[IDLE_IN_POOLS] == footprint.idle[IDLE_IN_POOLS]);
    REQUIRE(tally.idle[IDLE_IN_SPANS] == footprint.idle[IDLE_IN_SPANS]);
    for (size_t shard = 0; shard < SHARD_LIMIT; shard++) {
        for (size_t size_class = CLASS_FIRST; size_class < CLASS_END; size_class++) {
            REQUIRE(tally.free_blocks[shard][size_class] == depots[shard][size_class].free_blocks);
        }
    }
}

void span_shards_open(void) {
    for (size_t shard = 0; shard < SHARD_LIMIT; shard++) {
        span_shard_open(shard);
    }
}

struct span *span_from_shard(size_t shard, size_t size) {
    struct span *span = span_take(&(struct span_request){
        .size = size, .shard = shard, .use = SPAN_BLOCK, .fill = FILL_USUAL});
    if (span) {
        span->usable = size;
    }
    return span;
}
