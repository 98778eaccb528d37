// The slow paths of BND_POOL: blocks coming and going.
#include "checker.h"

typedef bnd_private_pool_block block;
typedef bnd_private_pool_group group;

// The lowest group goes on top, so that items are handed out in the order of their addresses.
static void block_offer_groups(bnd_private_pool *pool, block *self) {
    for (group *each = self->groups_end; each-- > bnd_private_pool_groups(self);) {
        if (each->free) {
            each->next_roomy = pool->roomy;
            pool->roomy = each;
        }
    }
}

static bool block_is_empty(block *self) {
    for (const group *each = bnd_private_pool_groups(self); each < self->groups_end; each++) {
        if (each->free != each->slots) {
            return false;
        }
    }
    return true;
}

static void block_unlink_and_free(block **link) {
    block *self = *link;
    *link = self->next;
    self->key = 0;
    checker_free(self, self->size);
}

bool bnd_private_pool_grow(bnd_private_pool *pool, size_t size, size_t alignment) {
    static _Atomic uint64_t pools_made;
    size_t reach = bnd_private_pool_reach(size);
    size_t first = bnd_private_pool_first(size, alignment);
    size_t slots = (reach - first) / size;
    block *self = bnd_aligned_alloc(reach, reach);
    if (!self) {
        return false;
    }
    if (!pool->id) {
        pool->id = relaxed_add(&pools_made, 1) + 1;
        pool->checked = checker_is_present();
    }
    *self = (block){~pool->id, pool->blocks, bnd_private_pool_groups(self), reach};
    for (size_t slot = 0; slot < slots; slot += BND_PRIVATE_GROUP_SLOTS) {
        uint64_t bits = bit_range(0, min_size(slots - slot, BND_PRIVATE_GROUP_SLOTS) - 1);
        *self->groups_end++ =
            (group){.free = bits, .slots = bits, .items = (char *)self + first + slot * size};
    }
    checker_forbid((struct range){(uintptr_t)self + first, (uintptr_t)self + reach});
    pool->blocks = self;
    block_offer_groups(pool, self);
    return true;
}

void bnd_private_pool_trim(bnd_private_pool *pool) {
    pool->roomy = NULL;
    for (block **link = &pool->blocks; *link;) {
        if (block_is_empty(*link)) {
            block_unlink_and_free(link);
        } else {
            block_offer_groups(pool, *link);
            link = &(*link)->next;
        }
    }
}

void bnd_private_pool_destroy(bnd_private_pool *pool) {
    while (pool->blocks) {
        block_unlink_and_free(&pool->blocks);
    }
    *pool = (bnd_private_pool){0};
}

void bnd_private_pool_misuse(const char *fault, const void *item) {
    bnd_private_fail("%s: %p", fault, item);
}
