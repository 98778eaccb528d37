// The rare paths of ownership pointers: the end of an adopted value, and misuse.
#include <binned/ownership.h>
#include <binned/private.h>

void bnd_private_adoption_end(bnd_private_shared dead) {
    const bnd_private_adoption *adoption = (const bnd_private_adoption *)dead.block;
    if (adoption->self) {
        // The deleter may keep the value, which must not lead to counts that are gone.
        __atomic_store_n(&adoption->self->value, NULL, __ATOMIC_RELAXED);
        __atomic_store_n(&adoption->self->block, NULL, __ATOMIC_RELAXED);
    }
    adoption->deleter(dead.value);
}

void bnd_private_count_fail(const bnd_private_counts *counts, int32_t before, int step) {
    const char *fault = before < 0 ? "overflowed"
                        : step < 0
                            ? "went below zero: a value was released too often"
                            : "was raised from zero: a value was used after its last release";
    bnd_private_fail("the reference count at %p %s", (const void *)counts, fault);
}

void bnd_private_owner_fail(const char *fault, const char *origin) {
    bnd_private_fail("%s: %s", fault, origin);
}
