// Each object lists the entries that mention it. So marking a key finds its values without a search
// or a second round, and clearing costs only as much as has died.
#include "gc/table.h"

#include "gc/cycle.h"
#include "gc/task.h"
#include "objects/hash.h"
#include "objects/object.h"

#include <binned/objects/table.h>

// One side of an entry, in its object's list.
struct mention {
    struct mention *next;
    struct mention **position; // what points to this one
    bnd_object *object;        // NULL for a text key
    struct bnd_private_entry *entry;
};

typedef struct bnd_private_entry {
    bnd_private_link link; // in `entries`
    bnd_table *table;
    size_t index; // in the table's array
    struct mention key;
    struct mention value;
    char text[]; // the key, if it is not an object
} entry;

static struct hash entries; // of all tables, under LOCK_TABLES

static bool mention_prepare(bnd_object *object) {
    if (!object) {
        return true;
    }
    struct spot spot = spot_of(object);
    chunk_duty_add(spot.chunk, DUTY_UNLINK);
    return cell_make(spot, COLUMN_ENTRIES);
}

static void mention_link(struct mention *mention, entry *owner, bnd_object *object) {
    *mention = (struct mention){.object = object, .entry = owner};
    if (object) {
        mention->position = (struct mention **)cell_find(spot_of(object), COLUMN_ENTRIES);
        mention->next = *mention->position;
        *mention->position = mention;
        if (mention->next) {
            mention->next->position = &mention->next;
        }
    }
}

static void mention_unlink(struct mention *mention) {
    if (mention->object) {
        *mention->position = mention->next;
        if (mention->next) {
            mention->next->position = mention->position;
        }
    }
}

static bool entry_is_gone(const entry *item) {
    return object_is_gone(item->value.object) ||
           (item->key.object && object_is_gone(item->key.object));
}

// Passes the strong sides through the barrier, which keeps them for the present cycle.
static void entry_report(const entry *item) {
    bnd_weakness mode = item->table->bnd_mode;
    if (!(mode & BND_WEAK_KEYS)) {
        bnd_barrier(item->table, item->key.object);
    }
    if (!(mode & BND_WEAK_VALUES)) {
        bnd_barrier(item->table, item->value.object);
    }
}

static ptrdiff_t entry_size(const bnd_object *key, const char *text) {
    return (ptrdiff_t)(sizeof(entry) + (key ? 0 : strlen(text) + 1));
}

static void entry_remove(entry *item) {
    bnd_table *table = item->table;
    entry *last = table->bnd_entries[--table->bnd_count];
    table->bnd_entries[item->index] = last;
    last->index = item->index;
    if (last != item && heap.stage == STAGE_MARKING && !entry_is_gone(last)) {
        entry_report(last); // it may have moved behind the marker
    }
    hash_remove(&entries, &item->link);
    mention_unlink(&item->key);
    mention_unlink(&item->value);
    mutator_account(-entry_size(item->key.object, item->text));
    bnd_free(item);
}

static uint64_t entry_hash(const bnd_table *table, const bnd_object *key, const char *text) {
    return hash_pair(hash_pair((uintptr_t)table, 1),
                     key ? (uintptr_t)key : hash_text(text, strlen(text)));
}

static entry *entry_find(const bnd_table *table, const bnd_object *key, const char *text) {
    uint64_t hash = entry_hash(table, key, text);
    for (bnd_private_link *link = hash_chain(&entries, hash); link; link = link->next) {
        entry *item = container_of(link, entry, link);
        if (link->hash == hash && item->table == table && item->key.object == key &&
            (key || strcmp(item->text, text) == 0)) {
            return item;
        }
    }
    return NULL;
}

static entry *entry_add(bnd_table *table, bnd_object *key, const char *text) {
    ptrdiff_t size = entry_size(key, text);
    entry *item = NULL;
    if (!mention_prepare(key) ||
        !vector_reserve(&table->bnd_entries, &table->bnd_capacity, table->bnd_count + 1,
                        sizeof(void *)) ||
        !(item = bnd_malloc((size_t)size))) {
        return NULL;
    }
    *item = (entry){.table = table, .index = table->bnd_count};
    table->bnd_entries[table->bnd_count++] = item;
    mention_link(&item->key, item, key);
    hash_insert(&entries, &item->link, entry_hash(table, key, text));
    mutator_account(size);
    if (!key) {
        memcpy(item->text, text, (size_t)size - sizeof *item);
    } else if (table->bnd_mode == BND_WEAK_KEYS) {
        object_flags_add(key, FLAG_TABLE_KEY);
        object_make_traced(key);
        bnd_barrier(key, NULL); // so that its cluster notices
    }
    return item;
}

static bool table_put(bnd_table *table, bnd_object *key, const char *text, bnd_object *value) {
    object_check(&table->base, "bnd_table_put");
    if (!key && !text) {
        return fail_with(EINVAL);
    }
    bool stored = true;
    lock_take(LOCK_TABLES);
    entry *item = entry_find(table, key, text);
    if (!value || object_is_gone(value) || (key && object_is_gone(key)) ||
        object_is_dead(&table->base)) {
        if (item) {
            entry_remove(item);
        }
    } else if (mention_prepare(value) && (item || (item = entry_add(table, key, text)))) {
        mention_unlink(&item->value);
        mention_link(&item->value, item, value);
        entry_report(item);
    } else {
        stored = false;
    }
    lock_drop(LOCK_TABLES);
    return stored;
}

static void *table_get(bnd_table *table, const bnd_object *key, const char *text) {
    object_check(&table->base, "bnd_table_get");
    lock_take(LOCK_TABLES);
    const entry *item = key || text ? entry_find(table, key, text) : NULL;
    bnd_object *value = item && !entry_is_gone(item) ? item->value.object : NULL;
    lock_drop(LOCK_TABLES);
    if (value) {
        object_shade(value);
    }
    return value;
}

bnd_table *bnd_table_new(bnd_weakness weakness) {
    if (weakness < BND_WEAK_KEYS || weakness > BND_WEAK_BOTH) {
        return null_with(EINVAL);
    }
    bnd_table *table = bnd_new(bnd_table);
    if (table) {
        table->bnd_mode = weakness;
    }
    return table;
}

bool bnd_table_put(bnd_table *table, void *key, void *value) {
    return table_put(table, key, NULL, value);
}

bool bnd_table_put_text(bnd_table *table, const char *key, void *value) {
    return table_put(table, NULL, key, value);
}

void *bnd_table_get(bnd_table *table, const void *key) {
    return table_get(table, key, NULL);
}

void *bnd_table_get_text(bnd_table *table, const char *key) {
    return table_get(table, NULL, key);
}

size_t bnd_table_count(const bnd_table *table) {
    lock_take(LOCK_TABLES);
    size_t count = table->bnd_count;
    lock_drop(LOCK_TABLES);
    return count;
}

// From the back, because a removal fills its gap with the last entry. The position is an index
// plus 1.
bool bnd_table_next(bnd_table *table, bnd_table_entry *listed) {
    lock_take(LOCK_TABLES);
    size_t left = size_min(listed->bnd_position - 1, table->bnd_count);
    while (left && entry_is_gone(table->bnd_entries[left - 1])) {
        left--;
    }
    if (left) {
        const entry *item = table->bnd_entries[left - 1];
        bnd_object *key = item->key.object;
        *listed = (bnd_table_entry){key, key ? NULL : item->text, item->value.object, left};
        object_shade(item->value.object);
        object_shade(key ? key : item->value.object);
    }
    lock_drop(LOCK_TABLES);
    return left;
}

// Visits what an entry of a reached table keeps alive.
static inline void entry_visit_kept(const entry *item,
                                    bool (*is_reached)(bnd_object *object, void *context),
                                    void (*visit)(bnd_object *object, void *context),
                                    void *context) {
    bnd_weakness mode = item->table->bnd_mode;
    bnd_object *key = item->key.object;
    if (entry_is_gone(item)) {
        return;
    }
    if (key && !(mode & BND_WEAK_KEYS)) {
        visit(key, context);
    } else if (!(mode & BND_WEAK_VALUES) && (!key || is_reached(key, context))) {
        visit(item->value.object, context);
    }
}

static inline void key_visit_kept(bnd_object *key,
                                  bool (*is_reached)(bnd_object *object, void *context),
                                  void (*visit)(bnd_object *object, void *context), void *context) {
    const struct mention *mention = (struct mention *)cell_read(key, COLUMN_ENTRIES);
    for (; mention; mention = mention->next) {
        if (mention == &mention->entry->key && is_reached(&mention->entry->table->base, context)) {
            entry_visit_kept(mention->entry, is_reached, visit, context);
        }
    }
}

void table_visit_kept(bnd_object *object, bool (*is_reached)(bnd_object *object, void *context),
                      void (*visit)(bnd_object *object, void *context), void *context) {
    const bnd_table *table = bnd_cast(bnd_table, object);
    for (size_t index = 0; table && index < table->bnd_count; index++) {
        entry_visit_kept(table->bnd_entries[index], is_reached, visit, context);
    }
    key_visit_kept(object, is_reached, visit, context);
}

static bool is_marked(bnd_object *object, void *unused) {
    (void)unused;
    return object_is_marked(object);
}

static void keep(bnd_object *object, void *marker) {
    marker_keep(marker, object);
}

void table_key_scan(struct marker *marker, bnd_object *key) {
    key_visit_kept(key, is_marked, keep, marker);
}

static size_t table_length(const struct task *task) {
    return ((const bnd_table *)task->subject)->bnd_count;
}

static void table_scan(struct marker *marker, const struct task *task, size_t from, size_t to) {
    const bnd_table *table = task->subject;
    for (size_t index = from; index < to; index++) {
        entry_visit_kept(table->bnd_entries[index], is_marked, keep, marker);
    }
}

// To any other tracer, a table has no references.
static void table_trace(bnd_table *table, bnd_tracer *tracer) {
    enum { ENTRIES_PER_SLICE = 128 };
    struct marker *marker = marker_of(tracer);
    if (marker && table->bnd_mode != BND_WEAK_BOTH) {
        marker->work += table->bnd_count;
        task_start(marker,
                   (struct task){table_length, table_scan, ENTRIES_PER_SLICE, .subject = table});
    }
}

bool table_unlink(bnd_object *object, struct spot spot) {
    (void)object;
    struct mention **first = (struct mention **)cell_find(spot, COLUMN_ENTRIES);
    while (first && *first) {
        entry_remove((*first)->entry);
        if (*first && budget_tick(cycle.budget)) {
            return false;
        }
    }
    return true;
}

// A big table takes several steps to empty.
static bool table_empty(bnd_table *table) {
    while (table->bnd_count) {
        entry_remove(table->bnd_entries[table->bnd_count - 1]);
        if (table->bnd_count % WORD_BITS == WORD_BITS - 1 && budget_is_spent(cycle.budget)) {
            return false;
        }
    }
    bnd_free(table->bnd_entries);
    table->bnd_entries = NULL;
    return true;
}

BND_DEFINE(bnd_table, .trace = table_trace, .ready_to_finish = table_empty);
