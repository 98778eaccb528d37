// The public functions. Each goes to the copy that owns the process's heap.
#include "cache.h"
#include "message.h"
#include "owner.h"

static NOINLINE void *malloc_from_owner(size_t size) {
    return owner()->malloc(size);
}

static NOINLINE void free_to_owner(void *block) {
    owner()->free(block);
}

void *bnd_malloc(size_t size) {
    void *block = cache_try_malloc(size);
    return likely(block) ? block : malloc_from_owner(size);
}

void bnd_free(void *block) {
    if (unlikely(!cache_try_free(block))) {
        free_to_owner(block);
    }
}

void *bnd_calloc(size_t count, size_t size) {
    return owner()->calloc(count, size);
}

void *bnd_realloc(void *block, size_t size) {
    return owner()->realloc(block, size);
}

void *bnd_aligned_alloc(size_t alignment, size_t size) {
    return owner()->aligned_alloc(alignment, size);
}

size_t bnd_usable_size(const void *block) {
    return owner()->usable_size(block);
}

size_t bnd_good_size(size_t size) {
    return owner()->good_size(size, MIN_ALIGNMENT);
}

size_t bnd_trim(void) {
    return owner()->trim();
}

void bnd_stats_get(bnd_stats *stats) {
    owner()->stats_get(stats);
}

bool bnd_class_stats_get(size_t index, bnd_class_stats *stats) {
    return owner()->stats_get_class(index, stats);
}

void bnd_stats_print(int descriptor) {
    owner()->stats_print(descriptor);
}

bool bnd_option_set(const char *name, const char *value) {
    return owner()->option_set(name, value);
}

size_t bnd_private_option(const char *name) {
    return atomic_load(owner()->option_find(name));
}

const size_t *bnd_private_option_address(const char *name) {
    return (const size_t *)owner()->option_find(name);
}

void *bnd_private_units_acquire(size_t count, size_t alignment, void *unit_owner) {
    return owner()->units_acquire(count, alignment, unit_owner);
}

void bnd_private_units_release(void *start) {
    owner()->units_release(start);
}

bool bnd_private_release_step(size_t bytes) {
    return owner()->release_step(bytes);
}

void bnd_private_unit_discard(void *unit, uint16_t pages) {
    owner()->units_discard(unit, pages);
}

bool bnd_private_unit_restore(void *unit) {
    return owner()->units_restore(unit);
}

bool bnd_private_charge(size_t bytes) {
    return owner()->units_charge(bytes);
}

void bnd_private_credit(size_t bytes) {
    owner()->units_credit(bytes);
}

void bnd_private_warn(const char *line) {
    message_warn("%s", line);
}

bnd_private_owner_table bnd_private_owners(void) {
    return owner()->owner_table;
}
