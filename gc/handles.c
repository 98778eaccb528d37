#include "gc/handles.h"

#include "gc/cycle.h"
#include "objects/object.h"

#define LAST_RECENT UINT32_MAX

// Under LOCK_HANDLES. A handle's class id is 0 if it is a callback's.
static struct tickets handles = {.entry_size = offsetof(struct hold, callback)};
static struct tickets callbacks = {.entry_size = sizeof(struct hold)};

static uint32_t era;                        // how often revoked entries have been freed
static uint32_t first_recent = LAST_RECENT; // of the handles that no cycle has marked from

static struct tickets *table_of(bnd_handle handle) {
    return handle.bnd_class ? &handles : &callbacks;
}

static bnd_handle hold_add(struct hold hold, uint32_t class_id) {
    bnd_handle handle = {.bnd_class = class_id};
    struct tickets *table = table_of(handle);
    lock_take(LOCK_HANDLES);
    handle.id = tickets_issue(table);
    handle.bnd_era = era;
    struct hold *entry = tickets_find(table, handle.id);
    if (entry) {
        store_release(&entry->ticket.object, hold.ticket.object);
        entry->site = hold.site;
        entry->count = 1;
        if (table == &callbacks) {
            entry->callback = hold.callback;
            entry->context = hold.context;
        } else if (!entry->next_recent) {
            entry->next_recent = first_recent;
            first_recent = (uint32_t)handle.id;
        }
    }
    lock_drop(LOCK_HANDLES);
    return entry ? handle : (bnd_handle){0};
}

static bnd_handle object_hold(bnd_object *object, const char *site) {
    if (!object) {
        return (bnd_handle){0};
    }
    object_shade(object);
    return hold_add((struct hold){.ticket.object = object, .site = site},
                    object->bnd_header.class_id);
}

bnd_handle bnd_private_hold(void *object, const char *site) {
    BND_GUARD();
    if (object) {
        object_check_alive(object, "bnd_hold");
    }
    return object_hold(object, site);
}

bnd_handle bnd_private_weak_pin(bnd_weak weak, const char *site) {
    BND_GUARD();
    return object_hold(bnd_weak_get(weak), site);
}

bnd_handle bnd_private_hold_callback(bnd_root_callback *callback, void *context, const char *site) {
    BND_GUARD();
    return hold_add((struct hold){.site = site, .callback = callback, .context = context}, 0);
}

// An unloaded module's handles are freed in the end, but whoever was given one may still use it.
// So for a handle older than the last such freeing, this returns NULL instead of stopping.
static struct hold *hold_get(bnd_handle handle, const char *caller) {
    struct hold *hold = tickets_find(table_of(handle), handle.id);
    if (!hold && handle.bnd_era == load_relaxed(&era)) {
        bnd_private_fail("%s: this handle to %s%s has already been released", caller,
                         handle.bnd_class ? "an object of class " : "a root callback",
                         handle.bnd_class ? type_name_at(handle.bnd_class) : "");
    }
    return hold;
}

void *bnd_handle_get(bnd_handle handle) {
    const struct hold *hold = handle.id ? hold_get(handle, "bnd_handle_get") : NULL;
    bnd_object *object = hold ? load_acquire(&hold->ticket.object) : NULL;
    return object && !object_has(object, BND_GARBAGE) ? object : NULL;
}

bnd_handle bnd_retain(bnd_handle handle) {
    if (handle.id) {
        lock_take(LOCK_HANDLES);
        struct hold *hold = hold_get(handle, "bnd_retain");
        if (hold) {
            hold->count++;
        }
        lock_drop(LOCK_HANDLES);
    }
    return handle;
}

void bnd_release(bnd_handle handle) {
    if (!handle.id) {
        return;
    }
    lock_take(LOCK_HANDLES);
    struct hold *hold = hold_get(handle, "bnd_release");
    if (hold && --hold->count == 0) {
        hold->site = NULL;
        tickets_give_back(table_of(handle), handle.id);
    }
    lock_drop(LOCK_HANDLES);
}

bool handle_is_held(bnd_handle handle) {
    return tickets_find(table_of(handle), handle.id);
}

bool handles_mark(struct marker *marker, size_t *position, size_t *found, struct budget *budget) {
    bool spent = false;
    lock_take(LOCK_HANDLES);
    while (first_recent != LAST_RECENT && !spent) {
        struct hold *hold = tickets_at(&handles, first_recent - 1);
        first_recent = hold->next_recent;
        hold->next_recent = 0;
        bnd_private_trace(&marker->tracer, &hold->ticket.object);
        spent = first_recent != LAST_RECENT && budget_tick(budget);
    }
    while (cycle.full && *position < handles.count && !spent) {
        struct ticket *ticket = tickets_at(&handles, (*position)++);
        if (ticket->object) {
            ++*found;
            bnd_private_trace(&marker->tracer, &ticket->object);
        }
        spent = *position % WORD_BITS == 0 && budget_tick(budget);
    }
    lock_drop(LOCK_HANDLES);
    return !spent;
}

void callbacks_run(bnd_tracer *tracer) {
    lock_take(LOCK_HANDLES);
    for (size_t index = 0; index < callbacks.count; index++) {
        const struct hold *hold = tickets_at(&callbacks, index);
        if (hold->site) {
            hold->callback(hold->context, tracer);
        }
    }
    lock_drop(LOCK_HANDLES);
}

static void table_visit(struct tickets *table, bool revoked,
                        void (*visit)(struct hold *hold, bnd_handle handle, void *context),
                        void *context) {
    lock_take(LOCK_HANDLES);
    for (size_t index = 0; index < table->count; index++) {
        struct hold *hold = tickets_at(table, index);
        if (hold->count && !hold->site == revoked) {
            bnd_handle handle = {tickets_id(index, hold->ticket.generation), table == &handles,
                                 era};
            visit(hold, handle, context);
        }
    }
    lock_drop(LOCK_HANDLES);
}

void holds_visit(void (*visit)(struct hold *hold, bnd_handle handle, void *context),
                 void *context) {
    table_visit(&handles, false, visit, context);
    table_visit(&callbacks, false, visit, context);
}

void hold_revoke(struct hold *hold) {
    store_relaxed(&hold->ticket.object, NULL);
    hold->site = NULL;
}

static void hold_free(struct hold *hold, bnd_handle handle, void *unused) {
    (void)unused;
    hold->count = 0;
    store_relaxed(&era, era + 1);
    tickets_give_back(table_of(handle), handle.id);
}

void holds_free_revoked(void) {
    table_visit(&handles, true, hold_free, NULL);
    table_visit(&callbacks, true, hold_free, NULL);
}
