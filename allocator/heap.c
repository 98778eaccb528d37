#include "heap.h"

#include "cache_registry.h"
#include "cache_upkeep.h"
#include "clear.h"
#include "options.h"
#include "pool.h"
#include "process.h"
#include "profile/sampler.h"
#include "starter.h"

#include <errno.h>
#include <string.h>

// realloc leaves a small block where it is while this many eighths of it are wanted.
#define STAY_EIGHTHS 5
// From this size on, a block that grows by small steps is given room for more of them.
#define HEADROOM_MIN KIB
// So is a smaller one that only creeps into the next class.
#define CREEPING_MIN 128

size_t heap_trim(void) {
    struct cache *cache = cache_own();
    caches_request_flush();
    if (cache) {
        cache_shrink(cache, SHRINK_TO_NOTHING);
    }
    size_t released = release_everything();
    size_t shortfall = os_take_metadata_shortfall();
    if (shortfall) {
        span_spare_addresses(shortfall);
    }
    return released;
}

static void *out_of_memory(void) {
    errno = ENOMEM;
    return NULL;
}

INLINE void *take_small(struct cache *cache, size_t size_class) {
    void *block = cache_allocate(cache, size_class);
    if (unlikely(!block)) {
        heap_trim();
        block = cache_allocate(cache, size_class);
    }
    return likely(block) ? block : out_of_memory();
}

static void *allocate_small(size_t size_class, size_t size) {
    struct cache *cache = cache_own();
    return sampler_is_on() ? sampler_take_small(cache, size_class, size, take_small)
                           : take_small(cache, size_class);
}

static size_t span_size_for(size_t size) {
    return max_size(align_up(size, SPAN_GRAIN), SPAN_MIN);
}

INLINE void *span_as_block(struct cache *cache, struct span *span, size_t size, bool from_calloc) {
    span->usable = span_size_for(size);
    span->from_calloc = from_calloc;
    caches_count_span_bytes(cache, span->usable);
    return (void *)span->start;
}

// `request.size` may be more than `size`, to leave room to grow.
static void *allocate_span(size_t size, struct span_request request) {
    if (unlikely(request.size > SPAN_MAX || request.alignment > SPAN_MAX)) {
        return out_of_memory();
    }
    struct cache *cache = cache_own();
    request.use = SPAN_BLOCK;
    request.size = span_size_for(request.size);
    if (sampler_is_on()) {
        sampler_before_span(cache);
    }
    struct span *span = cache_allocate_span(cache, &request);
    if (unlikely(!span)) {
        heap_trim();
        request.size = span_size_for(size);
        span = span_take(&request);
    }
    void *block = span ? span_as_block(cache, span, size, request.dirty != NULL) : out_of_memory();
    if (sampler_is_on()) {
        sampler_took_span(cache, block, size, span_size_for(size));
    }
    return block;
}

static NOINLINE void *malloc_slowly(size_t size) {
    if (size > SMALL_MAX) {
        return allocate_span(size, (struct span_request){.size = size});
    }
    void *block = NULL;
    if (unlikely(!thread_cache)) {
        process_look_ahead();
        block = starter_allocate(size_class_of(size));
    }
    return block ? block : allocate_small(size_class_of(size), size);
}

// Returns NULL if the slow path must run.
INLINE struct span *pop_cached_span(struct cache *cache, size_t size, size_t alignment) {
    return size > SMALL_MAX && likely(cache) ? span_cache_pop(&cache->spans, size, alignment)
                                             : NULL;
}

void *heap_malloc(size_t size) {
    struct cache *cache = thread_cache;
    struct span *span = pop_cached_span(cache, size, 1);
    return span ? span_as_block(cache, span, size, false) : malloc_slowly(size);
}

static NOINLINE void *calloc_span(size_t size) {
    struct range dirty = {0};
    struct span_request request = {
        .size = size, .fill = clear_expected_fill(size), .dirty = &dirty};
    if (request.fill == FILL_SPARSE && size <= SPAN_MAX) {
        // Whole pages, or the edges would have to be cleared.
        process_start_heap();
        request.size = align_up(size, os_page_size);
        request.alignment = os_page_size;
    }
    void *block = allocate_span(size, request);
    if (block) {
        dirty.end = min_size(dirty.end, (uintptr_t)block + span_size_for(request.size));
        clear_range(dirty, request.fill == FILL_SPARSE);
    }
    return block;
}

void *heap_calloc(size_t count, size_t size) {
    if (unlikely(__builtin_mul_overflow(count, size, &size))) {
        return out_of_memory();
    }
    if (unlikely(size > SMALL_MAX)) {
        return calloc_span(size);
    }
    void *block = heap_malloc_inline(size);
    return likely(block) ? memset(block, 0, size_class_size(size_class_of(size))) : NULL;
}

// A pool starts on a unit, so its blocks are as aligned as their size is.
static size_t aligned_class(size_t size, size_t alignment) {
    if (max_size(size, alignment) > SMALL_MAX) {
        return CLASS_NONE;
    }
    size_t size_class = size_class_of(align_up(max_size(size, 1), alignment));
    while (size_class_size(size_class) & (alignment - 1)) {
        size_class++;
    }
    return size_class;
}

static NOINLINE void *allocate_aligned_span(size_t size, size_t alignment) {
    return allocate_span(size, (struct span_request){.size = size, .alignment = alignment});
}

void *heap_aligned_alloc(size_t alignment, size_t size) {
    if (alignment <= MIN_ALIGNMENT) {
        return heap_malloc_inline(size);
    }
    if (alignment > SIZE_MAX / 2 + 1) {
        errno = EINVAL;
        return NULL;
    }
    alignment = (size_t)2 << highest_bit(alignment - 1);
    size_t size_class = aligned_class(size, alignment);
    if (!size_class) {
        struct cache *cache = thread_cache;
        struct span *span = pop_cached_span(cache, size, alignment);
        return span ? span_as_block(cache, span, size, false)
                    : allocate_aligned_span(size, alignment);
    }
    void *block = cache_try_malloc(size_class_size(size_class));
    return likely(block) ? block : allocate_small(size_class, size);
}

size_t heap_good_size(size_t size, size_t alignment) {
    size_t size_class = aligned_class(size, alignment);
    if (size_class) {
        return size_class_size(size_class);
    }
    return size > SPAN_MAX ? 0 : span_size_for(size);
}

// What a pointer is. With no field set, it is another allocator's.
struct identity {
    size_t size_class;
    struct span *span;
    bool in_starter; // besides a size class
    bool is_watched; // the profiler may have recorded it
};

// Stops the program if the pointer is ours but not a live block.
INLINE struct identity identify(const void *block) {
    uintptr_t address = (uintptr_t)block;
    unsigned tag = map_tag(address);
    if (tag == TAG_SPANS) {
        struct span *span = span_starting_at(address);
        unsigned use = likely(span) ? relaxed_load(&span->use) : SPAN_INTERNAL;
        if (likely(use == SPAN_BLOCK || use == SPAN_WATCHED)) {
            return (struct identity){.span = span, .is_watched = use == SPAN_WATCHED};
        }
    } else if (tag_class(tag)) {
        size_t size_class = pool_class_at(address, tag);
        uint32_t reciprocal = size_classes[size_class].reciprocal;
        if (likely(block_looks_live(block, tag, reciprocal)) ||
            (block_starts_at(address, reciprocal) && !*(const block_word *)block &&
             !pool_block_is_free(pool_of(address), address))) {
            return (struct identity){.size_class = size_class, .is_watched = tag_is_watched(tag)};
        }
    } else if (tag == TAG_FOREIGN || (tag == TAG_UNMAPPED && os_is_mapped(address))) {
        size_t size_class = starter_class_of(block);
        return (struct identity){.size_class = size_class, .in_starter = size_class != CLASS_NONE};
    }
    misuse_report(address);
}

// For a block that shares a watched pool with a recorded one, but is not itself.
INLINE bool try_free_beside_watched(struct cache *cache, void *block, unsigned tag) {
    struct bin *bin = &cache->bins[ledger_class_unless_recorded((uintptr_t)block)];
    return block_looks_live(block, tag, bin->reciprocal) && bin_push(bin, block);
}

static NOINLINE void free_slowly(void *block) {
    struct identity identity = identify(block);
    if (identity.is_watched && ledger_may_have((uintptr_t)block)) {
        sampler_forget(block);
    }
    if (unlikely(identity.in_starter)) {
        starter_free(block);
    } else if (identity.size_class) {
        cache_free(cache_own(), identity.size_class, block);
    } else if (identity.span) {
        struct cache *cache = cache_own();
        caches_count_span_bytes(cache, -identity.span->usable);
        struct range used = {identity.span->start, identity.span->start + identity.span->usable};
        if (unlikely(identity.span->from_calloc) && clear_observe(used) &&
            option_get(OPTION_RELEASE) != RELEASE_NEVER) {
            span_give_cold(identity.span);
        } else {
            cache_free_span(cache, identity.span);
        }
    } else {
        foreign_free(block);
    }
}

void heap_free(void *block) {
    if (!block) {
        return;
    }
    struct cache *cache = thread_cache;
    unsigned tag = map_tag((uintptr_t)block);
    struct span *span = tag == TAG_SPANS ? span_block_at((uintptr_t)block) : NULL;
    if (span && likely(cache && !span->from_calloc) &&
        likely(span_cache_push(&cache->spans, span))) {
        caches_count_span_bytes(cache, -span->usable);
    } else if (!tag_is_watched(tag) || !cache || !try_free_beside_watched(cache, block, tag)) {
        free_slowly(block);
    }
}

static NOINLINE size_t usable_size_slowly(const void *block) {
    if (!block) {
        return 0;
    }
    struct identity identity = identify(block);
    if (identity.span) {
        return identity.span->usable;
    }
    return identity.size_class ? size_class_size(identity.size_class) : foreign_usable_size(block);
}

size_t heap_usable_size(const void *block) {
    size_t size = size_class_size(tag_class(map_tag((uintptr_t)block)));
    return likely(size) ? size : usable_size_slowly(block);
}

static void *move_block(void *to, void *from, size_t size) {
    if (likely(to)) {
        memcpy(to, from, size);
        heap_free_inline(from);
    }
    return to;
}

// A block that cannot move for lack of memory can always stay as big as it is.
static void *move_to_smaller(void *block, size_t size) {
    int saved_errno = errno;
    void *moved = move_block(heap_malloc_inline(size), block, size);
    errno = saved_errno;
    return moved ? moved : block;
}

static void *allocate_growing(size_t size, size_t wanted) {
    return size <= SMALL_MAX
               ? heap_malloc_inline(min_size(wanted, SMALL_MAX))
               : allocate_span(size, (struct span_request){.size = wanted, .fill = FILL_GROWING});
}

static NOINLINE void *move_small(void *block, size_t old_size, size_t size) {
    if (size <= old_size) {
        return move_to_smaller(block, size);
    }
    void *moved = old_size < (size - old_size <= MIN_ALIGNMENT ? CREEPING_MIN : HEADROOM_MIN)
                      ? heap_malloc_inline(size)
                      : allocate_growing(size, max_size(size, old_size + old_size / 4));
    return move_block(moved, block, old_size);
}

INLINE void *realloc_small(void *block, size_t old_size, size_t size) {
    bool stays = size <= old_size &&
                 (size >= old_size / 8 * STAY_EIGHTHS || old_size - size < 2 * MIN_ALIGNMENT);
    return stays ? block : move_small(block, old_size, size);
}

static NOINLINE void *realloc_span(struct span *span, size_t size) {
    void *block = (void *)span->start;
    if (size > SPAN_MAX) {
        return out_of_memory();
    }
    if (size <= SMALL_MAX) {
        return move_to_smaller(block, size);
    }
    struct cache *cache = cache_own();
    size_t needed = span_size_for(size);
    size_t wanted = max_size(needed, span_size_for(span->usable + span->usable / 4));
    if (needed > span->size && !span_grow(span, needed, wanted)) {
        int saved_errno = errno;
        void *moved = move_block(allocate_growing(size, wanted), block, span->usable);
        // The trim behind a failure may have made room for the growth, if not for a copy.
        if (moved || !span_grow(span, needed, needed)) {
            return moved;
        }
        errno = saved_errno;
    }
    bool shrinks = needed < span->usable && span->size - needed > span->size / 16;
    caches_count_span_bytes(cache, needed - span->usable);
    span->usable = needed;
    if (shrinks) {
        span_shrink(span, needed);
        cache_upkeep(cache);
    }
    return (void *)span->start;
}

static void *realloc_identified(void *block, size_t size) {
    struct identity identity = identify(block);
    return identity.span ? realloc_span(identity.span, size)
                         : realloc_small(block, size_class_size(identity.size_class), size);
}

static NOINLINE void *realloc_slowly(void *block, size_t size) {
    if (!block) {
        return heap_malloc_inline(size);
    }
    if (!size) {
        heap_free_inline(block);
        return NULL;
    }
    struct identity identity = identify(block);
    if (unlikely(identity.is_watched || sampler_is_on()) &&
        (identity.size_class || identity.span) &&
        sampler_follows_realloc(identity.span, span_size_for(size))) {
        return sampler_realloc(block, size, realloc_identified);
    }
    if (identity.size_class) {
        return realloc_small(block, size_class_size(identity.size_class), size);
    }
    return identity.span ? realloc_span(identity.span, size) : foreign_realloc(block, size);
}

void *heap_realloc(void *block, size_t size) {
    unsigned tag = map_tag((uintptr_t)block);
    const struct size_class *layout = &size_classes[tag_class(tag)];
    return likely(size && block_looks_live(block, tag, layout->reciprocal))
               ? realloc_small(block, layout->size, size)
               : realloc_slowly(block, size);
}
