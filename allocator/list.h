// Intrusive lists whose empty state is zero, so that static ones need no set-up.
#pragma once

#include "base.h"

struct link {
    struct link *next;
    struct link **previous; // the pointer that points here
};

#define CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

INLINE void list_push(struct link **head, struct link *link) {
    link->next = *head;
    link->previous = head;
    if (*head) {
        (*head)->previous = &link->next;
    }
    *head = link;
}

INLINE void list_remove(struct link *link) {
    *link->previous = link->next;
    if (link->next) {
        link->next->previous = link->previous;
    }
}
