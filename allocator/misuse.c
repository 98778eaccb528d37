#include "misuse.h"

#include "message.h"
#include "pool.h"

uintptr_t misuse_secret;

void misuse_double_free(uintptr_t address) {
    message_fail("double free of %p", (void *)address);
}

void misuse_inside_block(uintptr_t address) {
    message_fail("free of a pointer inside a block: %p", (void *)address);
}

static bool inside_span_block(uintptr_t address) {
    for (uintptr_t slot = address; map_tag(slot) == TAG_SPANS; slot -= SPAN_SLOT) {
        const struct span *span = relaxed_load(map_span(slot));
        if (span && span->start < address) {
            return address < span_range(span).end;
        }
    }
    return false;
}

void misuse_report(uintptr_t address) {
    unsigned tag = map_tag(address);
    if (tag == TAG_OWNED) {
        char buffer[128];
        void *owner = *map_owner(address);
        const bnd_private_owner_kind *kind = *(const bnd_private_owner_kind **)owner;
        message_fail("free of %s, which did not come from malloc: %p",
                     kind->describe(owner, (void *)address, buffer, sizeof buffer),
                     (void *)address);
    }
    size_t size_class = pool_class_at(address, tag);
    if (size_class ? !block_starts_at(address, size_classes[size_class].reciprocal)
                   : inside_span_block(address)) {
        misuse_inside_block(address);
    }
    misuse_double_free(address);
}

__attribute__((noreturn)) static void reject(const void *block) {
    message_fail("%p did not come from Binned", block);
}

__attribute__((weak)) void foreign_free(void *block) {
    reject(block);
}

__attribute__((weak)) void *foreign_realloc(void *block, size_t size) {
    (void)size;
    reject(block);
}

__attribute__((weak)) size_t foreign_usable_size(const void *block) {
    reject(block);
}
