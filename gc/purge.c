// Shutdown, and unloading a module: the same job for everything, or for one range of addresses.
#include "gc/census.h"
#include "gc/cycle.h"
#include "gc/destroy.h"
#include "gc/handles.h"
#include "gc/pacing.h"
#include "gc/parallel.h"
#include "gc/quarantine.h"
#include "gc/roots.h"
#include "objects/bin.h"
#include "objects/class.h"
#include "objects/object.h"

#include <dlfcn.h>
#include <link.h>

enum {
    // Hooks may create objects for this many rounds. Then the default objects go, and they cannot.
    ROUNDS_WITH_DEFAULTS = 8,
    PATIENCE = 2 * SECOND, // with objects that are not ready to finish
    POLL_INTERVAL = MILLISECOND,
};

struct purge {
    const char *caller;
    uintptr_t start, end; // of the code and data that is going away
    bool everything;
    bool takes_defaults; // in this round
    size_t found;        // objects to collect in this round
    size_t spared;       // default objects left for a later round
    size_t waiting;      // objects that are not ready to finish
};

static bool purge_covers(const struct purge *purge, const void *address) {
    return purge->everything ||
           ((uintptr_t)address >= purge->start && (uintptr_t)address < purge->end);
}

static bool purge_covers_type(const struct purge *purge, const struct type *type) {
    bool covered = false;
    for (size_t depth = 0; depth <= type->depth && !covered; depth++) {
        covered = purge_covers(purge, type->lineage[depth]->handle->bnd_hooks);
    }
    return covered;
}

static void purge_object(bnd_object *object, void *context) {
    struct purge *purge = context;
    if (!purge_covers_type(purge, type_of(object))) {
        return;
    }
    if (object_watch(object) == WATCH_WAITING) {
        purge->waiting++;
    } else if (object_has(object, BND_DEFAULT_OBJECT) && !purge->takes_defaults) {
        purge->spared++;
    } else {
        purge->found++;
        object_kill(object);
    }
}

// Other threads get to run, since the objects may be waiting for them.
static void purge_pause(const struct purge *purge) {
    world_resume();
    nanosleep(&(struct timespec){.tv_nsec = POLL_INTERVAL}, NULL);
    world_stop(purge->caller, 0, 0);
}

// Returns false if a module's objects were not ready in time. A shutdown finishes them regardless.
static bool purge_objects(struct purge *purge) {
    uint64_t deadline = clock_now() + PATIENCE;
    for (unsigned rounds = 0;;) {
        cycle_finish();
        purge->found = purge->spared = purge->waiting = 0;
        objects_visit(purge_object, purge);
        bool late = clock_now() >= deadline;
        if (purge->found) {
            types_close(purge->takes_defaults);
            cycle_run_full();
            types_close(false);
            purge->takes_defaults |= ++rounds == ROUNDS_WITH_DEFAULTS;
        } else if (purge->waiting && late && !purge->everything) {
            return false;
        } else if (purge->waiting) {
            purge_pause(purge);
            types_close(purge->takes_defaults);
            destroy_poll_waiting(&(struct budget){0}, late && purge->everything);
            types_close(false);
        } else if (purge->spared) {
            purge->takes_defaults = true;
        } else {
            while (type_free_retired()) {
            }
            return true;
        }
    }
}

static bool root_is_purged(const struct root *root, void *purge) {
    return root->kind <= ROOT_LOADING && purge_covers(purge, root->site);
}

// Destruction hooks may have released a handle since it was listed.
static bool root_is_still_held(const struct root *root, void *unused) {
    (void)unused;
    return !root->handle.id || handle_is_held(root->handle);
}

static void purge_root_flag(bnd_object *object, void *purge) {
    const char *site = (const char *)cell_read(object, COLUMN_SITE);
    if (site && purge_covers(purge, site)) {
        bnd_root_remove(object);
    }
}

static void purge_hold(struct hold *hold, bnd_handle handle, void *purge) {
    if (purge_covers(purge, hold->site) ||
        (!handle.bnd_class && purge_covers(purge, (const void *)hold->callback))) {
        hold_revoke(hold);
    }
}

// Returns how many roots were never released, or SIZE_MAX if objects are left.
static size_t purge_run(struct purge *purge, FILE *stream, bnd_format format) {
    struct root_list leaks = roots_list();
    roots_filter(&leaks, root_is_purged, purge);
    if (stream) {
        roots_describe(&leaks);
    }
    size_t count = SIZE_MAX;
    if (purge_objects(purge)) {
        roots_filter(&leaks, root_is_still_held, NULL);
        objects_visit(purge_root_flag, purge);
        holds_visit(purge_hold, purge);
        count = leaks.count;
        if (stream && count && format == BND_TEXT) {
            fprintf(stream, "binned: %s found roots that were never released:\n", purge->caller);
        }
        if (stream) {
            roots_write(&leaks, stream, format, "");
        }
    }
    roots_free(&leaks);
    return count;
}

size_t bnd_shutdown(FILE *stream, bnd_format format) {
    struct purge purge = {.caller = "bnd_shutdown", .everything = true};
    world_stop(purge.caller, 0, 0);
    size_t leaks = purge_run(&purge, stream, format);
    bool emptied = quarantine_empty();
    cycle_run_full(); // frees what is left of the log, the clusters and the chunks
    if (emptied) {
        chunks_shutdown();
    }
    cursors_free();
    parallel_shutdown();
    cycle.stats = (bnd_gc_stats){0};
    pacing_reset();
    world_resume();
    return leaks;
}

// Finds the loaded object that has the address purge->start in it, and takes its whole range.
static int module_measure(struct dl_phdr_info *info, size_t size, void *context) {
    (void)size;
    struct purge *purge = context;
    uintptr_t start = UINTPTR_MAX;
    uintptr_t end = 0;
    for (const ElfW(Phdr) *part = info->dlpi_phdr; part < info->dlpi_phdr + info->dlpi_phnum;
         part++) {
        if (part->p_type == PT_LOAD) {
            start = size_min(start, info->dlpi_addr + part->p_vaddr);
            end = size_max(end, info->dlpi_addr + part->p_vaddr + part->p_memsz);
        }
    }
    if (purge->start < start || purge->start >= end) {
        return 0;
    }
    purge->start = start;
    purge->end = end;
    return 1;
}

bool bnd_module_unload(void *module, FILE *stream, bnd_format format) {
    struct link_map *map = NULL;
    if (!module || dlinfo(module, RTLD_DI_LINKMAP, &map) != 0) {
        return fail_with(EINVAL);
    }
    struct purge purge = {.caller = "bnd_module_unload", .start = (uintptr_t)map->l_ld};
    dl_iterate_phdr(module_measure, &purge);
    world_stop(purge.caller, 0, 0);
    holds_free_revoked(); // by now, the last module's destructors have had their chance
    bool unloaded = purge_run(&purge, stream, format) != SIZE_MAX;
    if (unloaded) {
        classes_unlist_between(purge.start, purge.end);
    }
    pacing_pause_end();
    world_resume();
    return unloaded || fail_with(EBUSY);
}
