// The IDs of counted values. The last release gives the ticket back under the lock that a pin
// holds, so a pin never touches a value that has been freed.
#include "objects/tickets.h"

#include <binned/ownership.h>
#include <pthread.h>

// Values are spread over several tables, so that threads seldom want the same lock. An ID is a
// ticket's id with the table's index pushed into the bottom of its low half. The value keeps that
// half beside its count.
enum { TABLE_BITS = 4, TABLE_COUNT = 1 << TABLE_BITS, CACHE_LINE = 64 };

static struct table {
    _Alignas(CACHE_LINE) pthread_mutex_t lock;
    struct tickets tickets;
} tables[TABLE_COUNT] = {
    [0 ... TABLE_COUNT - 1] = {PTHREAD_MUTEX_INITIALIZER, {.entry_size = sizeof(struct ticket)}}};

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

// After the heap's handlers, so that fork takes these locks before the heap's, as growing does.
__attribute__((constructor(102))) static void tables_guard_fork(void) {
    pthread_atfork(tables_lock, tables_unlock, tables_unlock);
}

static struct table *table_for(const bnd_private_counted *value) {
    const uint64_t golden_ratio = 0x9e3779b97f4a7c15;
    return &tables[(uintptr_t)value * golden_ratio >> (WORD_BITS - TABLE_BITS)];
}

static uint64_t with_low_half(uint64_t id, uint32_t low_half) {
    return id - (uint32_t)id + low_half;
}

// 0 if the value has no ticket.
static uint32_t low_half_of(const bnd_private_counted *value) {
    return (uint32_t)(load_relaxed(&value->counts) >> BND_PRIVATE_HIGH);
}

static uint64_t ticket_id_of(const struct table *table, const bnd_private_counted *value) {
    size_t index = (low_half_of(value) >> TABLE_BITS) - 1;
    const struct ticket *ticket = tickets_at(&table->tickets, index);
    return tickets_id(index, ticket->generation);
}

static bool ticket_assign(struct table *table, bnd_private_counted *value) {
    bool full = !table->tickets.first_free && table->tickets.count == UINT32_MAX >> TABLE_BITS;
    uint64_t id = full ? 0 : tickets_issue(&table->tickets);
    if (!id) {
        return fail_with(ENOMEM);
    }
    struct ticket *ticket = tickets_find(&table->tickets, id);
    ticket->object = (void *)value;
    uint64_t low_half = (uint32_t)id << TABLE_BITS | (uint32_t)(table - tables);
    add_fetch(&value->counts, low_half << BND_PRIVATE_HIGH);
    return true;
}

uint64_t bnd_private_counted_id(const bnd_private_counted *value) {
    if (!bnd_private_counted_count(value)) {
        return 0;
    }
    struct table *table = table_for(value);
    pthread_mutex_lock(&table->lock);
    bool has_ticket = low_half_of(value) || ticket_assign(table, (bnd_private_counted *)value);
    uint64_t id = has_ticket ? with_low_half(ticket_id_of(table, value), low_half_of(value)) : 0;
    pthread_mutex_unlock(&table->lock);
    return id;
}

static bool type_matches(const bnd_private_counted_type *a, const bnd_private_counted_type *b) {
    return a == b || !strcmp(a->name, b->name);
}

void *bnd_private_counted_pin(uint64_t id, const bnd_private_counted_type *type) {
    struct table *table = &tables[id % TABLE_COUNT];
    pthread_mutex_lock(&table->lock);
    const struct ticket *ticket =
        tickets_find(&table->tickets, with_low_half(id, (uint32_t)id >> TABLE_BITS));
    bnd_private_counted *value = ticket ? (void *)ticket->object : NULL;
    bool pinned =
        value && type_matches(value->type, type) && bnd_private_count_pin(&value->counts, true);
    pthread_mutex_unlock(&table->lock);
    return pinned ? value : NULL;
}

void bnd_private_counted_retire_id(const bnd_private_counted *value) {
    struct table *table = table_for(value);
    pthread_mutex_lock(&table->lock);
    tickets_give_back(&table->tickets, ticket_id_of(table, value));
    pthread_mutex_unlock(&table->lock);
}
