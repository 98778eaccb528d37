#include "units.h"

#include "footprint.h"
#include "heap.h"
#include "process.h"

#include <errno.h>

// What callers count pages in, whatever the kernel's are.
#define CALLER_PAGE (4 * KIB)

_Atomic size_t units_bytes_in_use;

static void units_assign(struct range units, void *owner, unsigned tag) {
    for (uintptr_t unit = units.start; unit < units.end; unit += UNIT_SIZE) {
        *map_owner(unit) = owner;
    }
    map_tag_units(units, tag);
}

void *units_acquire(size_t count, size_t alignment, void *owner) {
    process_start_heap();
    struct span_request request = {.size = count * UNIT_SIZE,
                                   .alignment = max_size(alignment, UNIT_SIZE),
                                   .use = SPAN_UNITS,
                                   .fill = count == 1 ? FILL_SLOWLY : FILL_USUAL};
    struct span *span = NULL;
    if (count && count <= SPAN_MAX / UNIT_SIZE && alignment <= SPAN_MAX &&
        !(span = span_take(&request))) {
        heap_trim();
        span = span_take(&request);
    }
    if (!span) {
        errno = ENOMEM;
        return NULL;
    }
    units_assign(span_range(span), owner, TAG_OWNED);
    relaxed_add(&units_bytes_in_use, span->size);
    return (void *)span->start;
}

void units_release(void *start) {
    struct span *span = span_starting_at((uintptr_t)start);
    units_assign(span_range(span), NULL, TAG_SPANS);
    relaxed_sub(&units_bytes_in_use, span->size - map_cold_bytes(span_range(span)));
    span_give(span);
}

void units_discard(void *unit, uint16_t pages) {
    size_t per_page = os_page_size / CALLER_PAGE;
    page_mask whole = 0;
    for (size_t page = 0; page < UNIT_SIZE >> os_page_shift; page++) {
        if (!(~(uint64_t)pages & bit_range(page * per_page, (page + 1) * per_page - 1))) {
            whole |= (page_mask)(1U << page);
        }
    }
    relaxed_sub(&units_bytes_in_use, page_mask_bytes(map_discard_pages((uintptr_t)unit, whole)));
}

static bool charge_in_use(size_t bytes) {
    if (!footprint_charge(bytes) && !(heap_trim() && footprint_charge(bytes))) {
        return false;
    }
    relaxed_add(&units_bytes_in_use, bytes);
    return true;
}

bool units_restore(void *unit) {
    struct range pages = {(uintptr_t)unit, (uintptr_t)unit + UNIT_SIZE};
    if (!charge_in_use(map_cold_bytes(pages))) {
        return false;
    }
    map_set_resident(pages, true);
    return true;
}

bool units_charge(size_t bytes) {
    process_start_heap();
    if (!charge_in_use(bytes)) {
        return false;
    }
    relaxed_add(&footprint.mapped, bytes);
    return true;
}

void units_credit(size_t bytes) {
    relaxed_sub(&footprint.mapped, bytes);
    relaxed_sub(&units_bytes_in_use, bytes);
    footprint_credit(bytes);
}
