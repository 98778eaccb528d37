#include "gc/roots.h"

#include "gc/cluster.h"
#include "gc/cycle.h"
#include "gc/handles.h"
#include "gc/parallel.h"
#include "objects/object.h"
#include "objects/place.h"

#include <binned/objects/roots.h>

static size_t roots_found; // by this cycle so far

void bnd_private_root_add(void *object, const char *site) {
    if (!object) {
        return;
    }
    BND_GUARD();
    object_check_alive(object, "bnd_root_add");
    // Without memory for the site, the root only goes unexplained in reports.
    uintptr_t *cell = cell_make(spot_of(object), COLUMN_SITE);
    if (cell && !load_relaxed(cell)) {
        store_relaxed(cell, (uintptr_t)site);
    }
    object_root(object, BND_ROOTED);
}

void bnd_root_remove(void *object) {
    if (!object) {
        return;
    }
    BND_GUARD();
    object_check_exists(object, "bnd_root_remove");
    uintptr_t *cell = cell_find(spot_of(object), COLUMN_SITE);
    if (cell) {
        store_relaxed(cell, 0);
    }
    object_flags_remove(object, BND_ROOTED);
}

// Returns whether the object must keep its bit in BITMAP_ROOT.
static bool root_mark(struct marker *marker, bnd_object *object) {
    if (!object_has(object, FLAGS_ROOT) || object_has(object, BND_GARBAGE)) {
        return false;
    }
    if (cycle.full && object_has(object, BND_PERMANENT) && permanent_adopt(object)) {
        return object_has(object, BND_LOADING);
    }
    roots_found++;
    marker_keep(marker, object);
    return true;
}

static void chunk_mark_roots(struct chunk *chunk) {
    struct marker *marker = markers_first();
    uint64_t *roots = chunk_bitmap(chunk, BITMAP_ROOT);
    for (size_t word = 0; chunk->duties & DUTY_ROOT && word < chunk->word_count; word++) {
        uint64_t bits = roots[word] & chunk_bitmap(chunk, BITMAP_CONDEMNED)[word];
        for (; bits; bits &= bits - 1) {
            if (!root_mark(marker, chunk_object(chunk, word, bits_lowest(bits)))) {
                roots[word] &= ~bit_at(bits_lowest(bits));
            }
        }
    }
}

bool roots_step(struct budget *budget) {
    struct marker *marker = markers_first();
    if (!cycle_visit_chunks(budget, chunk_mark_roots) ||
        !handles_mark(marker, &cycle.progress.slot, &roots_found, budget)) {
        return false;
    }
    if (cycle.full) {
        permanent_mark(marker);
        cycle.stats.roots = roots_found;
    }
    roots_found = 0;
    return true;
}

void roots_rescan(struct marker *marker) {
    size_t work_before = marker->work;
    marker->condemned_only = true;
    for (struct mutator *thread = world_first_thread(); thread; thread = thread->next) {
        for (bnd_private_scope *scope = thread->shared->scope; scope; scope = scope->enclosing) {
            for (bnd_object **const *slot = scope->slots; *slot; slot++) {
                bnd_private_trace(&marker->tracer, *slot);
            }
        }
    }
    callbacks_run(&marker->tracer);
    marker->condemned_only = false;
    cycle.rescanned_slots = marker->work - work_before;
}

static bool object_kill_one(bnd_object *object, void *unused) {
    (void)unused;
    cluster_condemn(object);
    return true;
}

void object_kill(bnd_object *object) {
    if (!object_is_gone(object)) {
        place_tree_visit(object, object_kill_one, NULL);
    }
}

void bnd_kill(void *object) {
    if (!object) {
        return;
    }
    object_check_exists(object, "bnd_kill");
    if (object_is_class_default(object) && !object_has(object, FLAG_UNFINISHED)) {
        bnd_private_fail("bnd_kill cannot kill the default object of class %s",
                         type_name_of(object));
    }
    object_kill(object);
}

bool bnd_alive(const void *object) {
    if (object) {
        object_check(object, "bnd_alive");
    }
    return object && !object_is_gone(object);
}

void bnd_permanent_begin(void) {
    BND_GUARD();
    mutator.permanent++;
    mutator_inline_update(&mutator);
}

void bnd_permanent_end(void) {
    BND_GUARD();
    if (!mutator.permanent) {
        bnd_private_fail("bnd_permanent_end: this thread has not called bnd_permanent_begin");
    }
    mutator.permanent--;
    mutator_inline_update(&mutator);
}

void bnd_loading_begin(void) {
    static uintptr_t loads;
    BND_GUARD();
    if (mutator.load) {
        bnd_private_fail("bnd_loading_begin: this thread's last load is not yet published");
    }
    mutator.load = add_fetch(&loads, 1);
    mutator_inline_update(&mutator);
}

static void load_end(bool publish, const char *caller) {
    BND_GUARD();
    if (!mutator.load) {
        bnd_private_fail("%s: this thread has not called bnd_loading_begin", caller);
    }
    for (size_t index = 0; index < mutator.loaded_count; index++) {
        // A killed one may be gone, and its index another object's.
        bnd_object *object = chunks_object_at(mutator.loaded[index]);
        if (object && cell_read(object, COLUMN_LOADER) == mutator.load) {
            if (!publish && !object_has(object, BND_DEFAULT_OBJECT)) {
                object_kill(object);
            }
            object_flags_remove(object, BND_LOADING);
        }
    }
    bnd_free(mutator.loaded);
    mutator.loaded = NULL;
    mutator.loaded_count = mutator.loaded_capacity = 0;
    mutator.load = 0;
    mutator_inline_update(&mutator);
}

void bnd_loading_publish(void) {
    load_end(true, "bnd_loading_publish");
}

void bnd_loading_cancel(void) {
    load_end(false, "bnd_loading_cancel");
}
