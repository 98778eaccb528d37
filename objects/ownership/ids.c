// The IDs of counted values. An ID is a slot's generation above its number. The last release
// empties the slot under the lock that a pin holds, so a pin never touches a value that has been
// freed.
#include <binned/ownership.h>
#include <pthread.h>
#include <string.h>

// Values are spread over several tables, so that threads seldom want the same lock.
#define TABLE_BITS 4
#define TABLE_COUNT (1U << TABLE_BITS)
#define SLOTS_MAX (1U << (32 - TABLE_BITS))
#define SLOTS_MIN 16U
#define CACHE_LINE 64

struct slot {
    bnd_private_counted *value; // NULL if the slot is free
    uint32_t generation;        // how many values it has had before
    uint32_t next_free;
};

// Slot 0 is never used, so that 0 can mean none.
static struct table {
    _Alignas(CACHE_LINE) pthread_mutex_t lock;
    struct slot *slots;
    uint32_t capacity;
    uint32_t first_free;
} tables[TABLE_COUNT] = {[0 ... TABLE_COUNT - 1] = {.lock = PTHREAD_MUTEX_INITIALIZER}};

static void tables_lock(void) {
    for (size_t index = 0; index < TABLE_COUNT; index++) {
        pthread_mutex_lock(&tables[index].lock);
    }
}

static void tables_unlock(void) {
    for (size_t index = 0; index < TABLE_COUNT; index++) {
        pthread_mutex_unlock(&tables[index].lock);
    }
}

// After the heap's handlers, so that fork takes these locks before the heap's, as table_grow does.
__attribute__((constructor(102))) static void tables_guard_fork(void) {
    pthread_atfork(tables_lock, tables_unlock, tables_unlock);
}

static bool table_grow(struct table *table) {
    uint32_t capacity = table->capacity ? 2 * table->capacity : SLOTS_MIN;
    struct slot *slots =
        capacity <= SLOTS_MAX ? bnd_realloc(table->slots, capacity * sizeof *slots) : NULL;
    if (!slots) {
        return false;
    }
    for (uint32_t index = capacity; index-- > table->capacity;) {
        slots[index] = (struct slot){.next_free = table->first_free};
        table->first_free = index ? index : table->first_free;
    }
    table->slots = slots;
    table->capacity = capacity;
    return true;
}

// A slot's number is its index above its table's.
static uint32_t number_of(const bnd_private_counted *value) {
    return (uint32_t)(bnd_private_counts_read(&value->counts, true) >> BND_PRIVATE_HIGH);
}

static struct table *table_for(const bnd_private_counted *value) {
    const uint64_t golden_ratio = 0x9e3779b97f4a7c15;
    return &tables[(uintptr_t)value * golden_ratio >> (64 - TABLE_BITS)];
}

static void slot_assign(struct table *table, bnd_private_counted *value) {
    uint32_t index = table->first_free;
    table->first_free = table->slots[index].next_free;
    table->slots[index].value = value;
    uint64_t number = index << TABLE_BITS | (uint32_t)(table - tables);
    __atomic_fetch_add(&value->counts, number << BND_PRIVATE_HIGH, __ATOMIC_RELAXED);
}

uint64_t bnd_private_counted_id(const bnd_private_counted *value) {
    if (!bnd_private_counted_count(value)) {
        return 0;
    }
    struct table *table = table_for(value);
    pthread_mutex_lock(&table->lock);
    if (!number_of(value) && (table->first_free || table_grow(table))) {
        slot_assign(table, (bnd_private_counted *)value);
    }
    uint64_t id = number_of(value);
    if (id) {
        id |= (uint64_t)table->slots[id >> TABLE_BITS].generation << BND_PRIVATE_HIGH;
    }
    pthread_mutex_unlock(&table->lock);
    return id;
}

static bool type_matches(const bnd_private_counted_type *a, const bnd_private_counted_type *b) {
    return a == b || !strcmp(a->name, b->name);
}

void *bnd_private_counted_pin(uint64_t id, const bnd_private_counted_type *type) {
    struct table *table = &tables[id % TABLE_COUNT];
    uint32_t index = (uint32_t)id >> TABLE_BITS;
    pthread_mutex_lock(&table->lock);
    struct slot slot = index < table->capacity ? table->slots[index] : (struct slot){0};
    bool pinned = slot.value && slot.generation == id >> BND_PRIVATE_HIGH &&
                  type_matches(slot.value->type, type) &&
                  bnd_private_count_pin(&slot.value->counts, true);
    pthread_mutex_unlock(&table->lock);
    return pinned ? slot.value : NULL;
}

void bnd_private_counted_retire_id(const bnd_private_counted *value) {
    struct table *table = table_for(value);
    uint32_t index = number_of(value) >> TABLE_BITS;
    pthread_mutex_lock(&table->lock);
    struct slot *slot = &table->slots[index];
    slot->value = NULL;
    // A slot whose generations are spent is never used again.
    if (++slot->generation) {
        slot->next_free = table->first_free;
        table->first_free = index;
    }
    pthread_mutex_unlock(&table->lock);
}
