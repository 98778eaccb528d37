// Each copy carries a note that points at its table.
#include "owner.h"

#include "heap.h"
#include "note.h"
#include "process.h"
#include "profile/profile.h"
#include "release.h"
#include "stats.h"
#include "units.h"

#include <dlfcn.h>

// With the fast paths, since another copy's own caches are always empty.
static void *malloc_for_any_copy(size_t size) {
    return heap_malloc_inline(size);
}

static void free_for_any_copy(void *block) {
    heap_free_inline(block);
}

HIDDEN __attribute__((used)) struct copy owner_this_copy = {
    .is_shim = &owner_is_shim,
    .install = process_install,
    .calls = {malloc_for_any_copy, heap_calloc,       heap_realloc,
              heap_aligned_alloc,  free_for_any_copy, heap_usable_size,
              heap_good_size,      heap_trim,         stats_get,
              stats_get_class,     stats_print,       process_set_option,
              process_find_option, units_acquire,     units_release,
              units_discard,       units_restore,     units_charge,
              units_credit,        release_step,      (const void *)map_root,
              &profile_calls},
};

NOTE_DEFINE(OWNER_VERSION, owner_this_copy);

const struct heap_calls *_Atomic owner_found;

void owner_claim(void) {
    relaxed_store(&owner_this_copy.claimed, true);
}

// A heap in use stays the heap. Before that, it is the one that serves malloc.
static int rank_of(const struct copy *copy) {
    return copy ? 1 + (copy->is_shim != NULL) + 2 * relaxed_load(&copy->claimed) : 0;
}

struct choice {
    struct copy *copy;
    const char *module; // the file that holds it; empty for the program
};

static int consider_module(struct dl_phdr_info *module, size_t size, void *result) {
    (void)size;
    struct choice *best = result;
    for (size_t index = 0; index < module->dlpi_phnum; index++) {
        const ElfW(Phdr) *segment = &module->dlpi_phdr[index];
        if (note_segment_suits(segment)) {
            uintptr_t start = module->dlpi_addr + segment->p_vaddr;
            struct copy *copy = (struct copy *)note_find_variable(
                (struct range){start, start + segment->p_memsz}, OWNER_VERSION);
            if (rank_of(copy) > rank_of(best->copy)) {
                *best = (struct choice){copy, module->dlpi_name};
            }
        }
    }
    return 0;
}

static struct choice elect(void) {
    struct choice best = {0};
    dl_iterate_phdr(consider_module, &best);
    // A linker script may have dropped the notes.
    best = best.copy ? best : (struct choice){&owner_this_copy, ""};
    atomic_store_explicit(&owner_found, &best.copy->calls, memory_order_release);
    return best;
}

const struct heap_calls *owner_find(void) {
    return &elect().copy->calls;
}

// A static program has no use for it, and its linker would warn.
#pragma weak dlopen

// Early, and by whichever copy is first, so that the owner's fork handlers come before the
// handlers of those who use it.
__attribute__((constructor(101))) static void owner_install(void) {
    struct choice owner = elect();
    // The heap outlives a plugin that holds it, whether or not that was linked with -z nodelete.
    if (!owner.copy->is_shim && *owner.module && dlopen) {
        dlopen(owner.module, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
    }
    owner.copy->install();
}
