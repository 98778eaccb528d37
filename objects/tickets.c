#include "objects/tickets.h"

uint64_t tickets_issue(struct tickets *tickets) {
    if (tickets->first_free) {
        uint32_t index = tickets->first_free - 1;
        const struct ticket *ticket = tickets_at(tickets, index);
        tickets->first_free = ticket->next_free;
        return tickets_id(index, ticket->generation);
    }
    uint32_t index = tickets->count;
    if (index == UINT32_MAX || !segments_reserve(&tickets->entries, index, tickets->entry_size)) {
        errno = ENOMEM;
        return 0;
    }
    memset(tickets_at(tickets, index), 0, tickets->entry_size);
    store_release(&tickets->count, index + 1);
    return tickets_id(index, 0);
}

void tickets_give_back(struct tickets *tickets, uint64_t id) {
    struct ticket *ticket = tickets_at(tickets, (uint32_t)id - 1);
    uint32_t generation = (uint32_t)(id >> 32) + 1;
    store_relaxed(&ticket->object, NULL);
    store_relaxed(&ticket->generation, generation);
    // The last generation is never issued: the entry retires, so that it cannot wrap.
    if (generation != UINT32_MAX) {
        ticket->next_free = tickets->first_free;
        tickets->first_free = (uint32_t)id;
    }
}
