#include "objects/tickets.h"

#include <criterion/criterion.h>

Test(tickets, an_entry_retires_before_its_generation_wraps) {
    struct tickets tickets = {.entry_size = sizeof(struct ticket)};
    uint64_t first = tickets_issue(&tickets);
    tickets_give_back(&tickets, first);
    ((struct ticket *)tickets_at(&tickets, 0))->generation = UINT32_MAX - 1;
    uint64_t last = tickets_issue(&tickets);
    cr_assert(tickets_find(&tickets, last) == tickets_at(&tickets, 0));
    tickets_give_back(&tickets, last);
    cr_assert(tickets_find(&tickets, tickets_issue(&tickets)) == tickets_at(&tickets, 1));
    cr_assert(!tickets_find(&tickets, first) && !tickets_find(&tickets, last));
}
