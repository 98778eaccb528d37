// A region lists its committed runs, so that a page counts once however often it is committed.
// Each run is a mapping of the kernel's, which bounds their number.
#include "request.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

struct region {
    bnd_region shown;
    struct range *runs; // offsets, in order; no two touch
    size_t run_count;
};

// The runs that overlap or touch some pages.
struct neighbours {
    size_t first;
    size_t count;
    struct range hull; // of those runs and the pages
    size_t committed;  // the bytes of the pages that lie in those runs
};

static struct neighbours neighbours_of(const struct region *region, struct range pages) {
    struct neighbours near = {.hull = pages};
    for (size_t past = region->run_count; near.first < past;) {
        size_t middle = (near.first + past) / 2;
        if (region->runs[middle].end < pages.start) {
            near.first = middle + 1;
        } else {
            past = middle;
        }
    }
    for (; near.first + near.count < region->run_count; near.count++) {
        struct range run = region->runs[near.first + near.count];
        if (run.start > pages.end) {
            break;
        }
        near.hull =
            (struct range){min_size(near.hull.start, run.start), max_size(near.hull.end, run.end)};
        near.committed += range_size(range_overlap(run, pages));
    }
    return near;
}

// One call adds at most one run. Room is made first, so that nothing fails after the kernel's part.
static bool runs_make_room(struct region *region) {
    size_t size = (region->run_count + 1) * sizeof *region->runs;
    struct range *runs =
        size <= bnd_usable_size(region->runs) ? region->runs : bnd_realloc(region->runs, 2 * size);
    region->runs = runs ? runs : region->runs;
    return runs != NULL;
}

// Puts those of the two ranges that are not empty in the place of the neighbours.
static void runs_replace(struct region *region, struct neighbours near, struct range low,
                         struct range high) {
    size_t count = (size_t)(range_size(low) > 0) + (range_size(high) > 0);
    struct range *place = region->runs + near.first;
    memmove(place + count, place + near.count,
            (region->run_count - near.first - near.count) * sizeof *place);
    if (range_size(low)) {
        *place++ = low;
    }
    if (range_size(high)) {
        *place = high;
    }
    region->run_count += count - near.count;
    region->shown.bnd_prefix = region->run_count && !region->runs->start ? region->runs->end : 0;
}

static bool region_holds(const bnd_region *region, size_t offset, size_t size) {
    return offset <= region->size && size <= region->size - offset;
}

// Inaccessible pages take no memory, and do not count against the kernel's commit limit.
static char *map_inaccessible(void *address, size_t size, int flags) {
    return mmap(address, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
}

bnd_region *bnd_region_reserve(size_t size, size_t alignment) {
    if (!size || request_is_absurd(size, alignment)) {
        return request_refuse(size ? ENOMEM : EINVAL);
    }
    size_t page_size = (size_t)getpagesize();
    size = align_up(size, page_size);
    alignment = request_alignment(alignment, page_size);
    size_t slack = alignment - page_size;
    struct region *region = bnd_malloc(sizeof *region);
    char *mapping = region ? map_inaccessible(NULL, size + slack, 0) : MAP_FAILED;
    if (mapping == MAP_FAILED) {
        bnd_free(region);
        return request_refuse(ENOMEM);
    }
    size_t lead = -(uintptr_t)mapping & (alignment - 1);
    if (lead) {
        munmap(mapping, lead);
    }
    if (slack - lead) {
        munmap(mapping + lead + size, slack - lead);
    }
    *region =
        (struct region){.shown = {.base = mapping + lead, .size = size, .page_size = page_size}};
    return &region->shown;
}

void *bnd_private_region_commit(bnd_region *shown, size_t offset, size_t size) {
    struct region *region = (struct region *)shown;
    char *base = shown->base;
    if (!region_holds(shown, offset, size)) {
        return request_refuse(ENOMEM);
    }
    struct range pages = range_outer((struct range){offset, offset + size}, shown->page_size);
    struct neighbours near = neighbours_of(region, pages);
    size_t added = range_size(pages) - near.committed;
    if (!size || !added) {
        return base + offset;
    }
    if (!runs_make_room(region) || !bnd_private_charge(added)) {
        return request_refuse(ENOMEM);
    }
    if (mprotect(base + pages.start, range_size(pages), PROT_READ | PROT_WRITE)) {
        bnd_private_credit(added);
        return request_refuse(ENOMEM);
    }
    shown->committed += added;
    runs_replace(region, near, near.hull, (struct range){0});
    return base + offset;
}

bool bnd_region_decommit(bnd_region *shown, size_t offset, size_t size) {
    struct region *region = (struct region *)shown;
    if (!region_holds(shown, offset, size)) {
        errno = EINVAL;
        return false;
    }
    struct range pages = range_inner((struct range){offset, offset + size}, shown->page_size);
    struct neighbours near = neighbours_of(region, pages);
    if (!near.committed) {
        return true;
    }
    struct range kept_below = {near.hull.start, pages.start};
    struct range kept_above = {pages.end, near.hull.end};
    // Only a split needs room, so a program at its limit can always give back an end.
    bool splits = range_size(kept_below) && range_size(kept_above);
    if ((splits && !runs_make_room(region)) ||
        map_inaccessible((char *)shown->base + pages.start, range_size(pages), MAP_FIXED) ==
            MAP_FAILED) {
        return false;
    }
    bnd_private_credit(near.committed);
    shown->committed -= near.committed;
    runs_replace(region, near, kept_below, kept_above);
    return true;
}

void bnd_region_release(bnd_region *shown) {
    if (shown) {
        // Splitting a mapping can fail. The addresses are then lost, but not the memory.
        if (munmap(shown->base, shown->size)) {
            madvise(shown->base, shown->size, MADV_DONTNEED);
        }
        bnd_private_credit(shown->committed);
        bnd_free(((struct region *)shown)->runs);
        bnd_free(shown);
    }
}
