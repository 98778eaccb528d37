#include "pool.h"

#include "footprint.h"

#include "record.h"

static size_t record_size(size_t size_class) {
    return sizeof(struct pool) + align_up(size_classes[size_class].blocks, WORD_BITS) / 8;
}

size_t pool_metadata_size(size_t size_class) {
    return align_up(record_size(size_class), CACHE_LINE) + sizeof(struct span);
}

void pool_tag(const struct pool *pool) {
    unsigned tag = (unsigned)(pool->is_watched ? CLASS_WATCHED : pool->size_class) << CLASS_SHIFT |
                   (pool->keyless_pages ? 0 : TAG_KEYS_WHOLE);
    map_tag_units((struct range){pool->start, pool->start + UNIT_SIZE}, tag);
}

struct pool *pool_create(size_t size_class, size_t shard, enum span_fill fill) {
    struct pool *pool = record_allocate(shard, record_size(size_class));
    if (!pool) {
        return NULL;
    }
    struct span *span = span_take(&(struct span_request){
        .size = UNIT_SIZE, .alignment = UNIT_SIZE, .use = SPAN_POOL, .fill = fill});
    if (!span) {
        record_free(pool, record_size(size_class));
        return NULL;
    }
    size_t blocks = size_classes[size_class].blocks;
    *pool = (struct pool){
        .start = span->start,
        .size_class = (uint8_t)size_class,
        .shard = (uint8_t)shard,
        .free_count = (uint16_t)blocks,
        .idle_pages = relaxed_load(map_resident(span->start)),
        .span = span,
    };
    for (size_t first = 0; first < blocks; first += WORD_BITS) {
        relaxed_store(&pool->free_bits[first / WORD_BITS],
                      bit_range(0, min_size(blocks - first, WORD_BITS) - 1));
    }
    *map_owner(pool->start) = pool;
    pool_tag(pool);
    return pool;
}

struct span *pool_destroy(struct pool *pool) {
    struct span *span = pool->span;
    map_tag_units(span_range(span), TAG_SPANS);
    *map_owner(pool->start) = NULL;
    record_free(pool, record_size(pool->size_class));
    return span;
}

// The blocks are about to be cached, where the bitmap no longer shows that they were freed.
static void restore_keys(struct pool *pool, page_mask pages, void *const *blocks, size_t count) {
    for (size_t index = 0; index < count; index++) {
        *(block_word *)blocks[index] = freed_key((uintptr_t)blocks[index]);
    }
    pool->keyless_pages &= (page_mask)~pages;
    pool_tag(pool);
}

// `blocks` were just taken, and are in falling order.
static bool occupy_pages(struct pool *pool, void *const *blocks, size_t count) {
    size_t size = size_class_size(pool->size_class);
    page_mask pages = page_mask_of((uintptr_t)blocks[count - 1] - pool->start,
                                   (uintptr_t)blocks[0] - pool->start + size - 1);
    page_mask resident = relaxed_load(map_resident(pool->start));
    page_mask cold = pages & ~resident;
    if (cold) {
        if (!footprint_charge(page_mask_bytes(cold))) {
            return false;
        }
        relaxed_store(map_resident(pool->start), resident | cold);
    }
    if (pages & pool->keyless_pages) {
        // Blocks are taken in address order, so only the last page may have more that lack keys.
        page_mask last = (page_mask)(1U << highest_bit(pages));
        restore_keys(pool, pool->free_count ? pages & ~last : page_mask_of(0, UNIT_SIZE - 1),
                     blocks, count);
    }
    pool->idle_pages &= (page_mask)~pages;
    return true;
}

bool pool_take(struct pool *pool, void **end, size_t count) {
    size_t size = size_class_size(pool->size_class);
    void **out = end;
    void **stop = end - count;
    size_t word = pool->first_word;
    for (;; word++) {
        uint64_t bits = relaxed_load(&pool->free_bits[word]);
        uintptr_t block = pool->start + word * WORD_BITS * size;
        if (!~bits && out - stop >= (ptrdiff_t)WORD_BITS) {
#pragma GCC unroll 8
            for (size_t bit = 0; bit < WORD_BITS; bit++, block += size) {
                *--out = (void *)block;
            }
            bits = 0;
        }
        for (; bits && out > stop; bits &= bits - 1) {
            *--out = (void *)(block + lowest_bit(bits) * size);
        }
        relaxed_store(&pool->free_bits[word], bits);
        if (out == stop) {
            break;
        }
    }
    pool->first_word = (uint8_t)word;
    pool->free_count = (uint16_t)(pool->free_count - count);
    if (unlikely(!occupy_pages(pool, stop, count))) {
        for (size_t done = 0; done < count;) {
            done += pool_mark_free(pool, stop + done, count - done, size_classes[pool->size_class]);
        }
        pool_settle(pool);
        return false;
    }
    return true;
}

static bool blocks_are_free(const struct pool *pool, size_t first, size_t last) {
    uint64_t wanted = ~0ULL << (first % WORD_BITS);
    for (size_t word = first / WORD_BITS; word < last / WORD_BITS; word++, wanted = ~0ULL) {
        if (~relaxed_load(&pool->free_bits[word]) & wanted) {
            return false;
        }
    }
    return !(~relaxed_load(&pool->free_bits[last / WORD_BITS]) & wanted &
             bit_range(0, last % WORD_BITS));
}

static page_mask free_pages_among(const struct pool *pool, unsigned pages) {
    const struct size_class layout = size_classes[pool->size_class];
    page_mask found = 0;
    for (; pages; pages &= pages - 1) {
        size_t start = (size_t)lowest_bit(pages) << os_page_shift;
        size_t first = block_index(start, layout.reciprocal);
        size_t last =
            min_size(block_index(start + os_page_size - 1, layout.reciprocal), layout.blocks - 1U);
        // The first word alone nearly always says no, and takes no branch to test.
        uint64_t wanted = bit_range(first % WORD_BITS,
                                    min_size(last - align_down(first, WORD_BITS), WORD_BITS - 1));
        if (!(~relaxed_load(&pool->free_bits[first / WORD_BITS]) & wanted) &&
            blocks_are_free(pool, first, last)) {
            found |= (page_mask)(pages & -pages);
        }
    }
    return found;
}

size_t pool_settle(struct pool *pool) {
    const struct size_class layout = size_classes[pool->size_class];
    size_t count = pool->unsettled >> UNSETTLED_SHIFT;
    page_mask pages = (page_mask)pool->unsettled;
    pool->unsettled = 0;
    pool->free_count = (uint16_t)(pool->free_count + count);
    size_t lowest = block_index((size_t)lowest_bit(pages) << os_page_shift, layout.reciprocal);
    pool->first_word = (uint8_t)min_size(pool->first_word, lowest / WORD_BITS);
    // The last page may hold less than a page of blocks, but never less than half.
    if ((size_t)pool->free_count * layout.size >= os_page_size / 2) {
        page_mask found = pool->free_count == layout.blocks ? pages : free_pages_among(pool, pages);
        if (found) {
            pool->idle_pages |= found & relaxed_load(map_resident(pool->start));
        }
    }
    return count;
}

size_t pool_release(struct pool *pool) {
    pool->keyless_pages |= pool->idle_pages;
    pool_tag(pool);
    page_mask released = map_discard_pages(pool->start, pool->idle_pages);
    // Pages that the kernel refused are not offered again.
    pool->idle_pages = 0;
    return page_mask_bytes(released);
}
