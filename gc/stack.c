#include "gc/stack.h"

static void stack_enter(struct marker *marker, struct packet *packet) {
    marker->packet = packet;
    marker->top = packet->entries + packet->count;
}

bool stack_ascend(struct marker *marker) {
    struct packet *packet = marker->spare ? marker->spare : bnd_malloc(sizeof *packet);
    if (packet) {
        marker->spare = NULL;
        marker->packet->count = stack_height(marker);
        packet->next = marker->packet;
        packet->count = 0;
        stack_enter(marker, packet);
    }
    return packet;
}

void stack_init(struct marker *marker) {
    stack_enter(marker, &marker->floor);
}

bool stack_descend(struct marker *marker) {
    struct packet *empty = marker->packet;
    bnd_free(marker->spare);
    marker->spare = empty->next ? empty : NULL;
    if (empty->next) {
        stack_enter(marker, empty->next);
    }
    return marker->spare;
}

bool stack_has_surplus(const struct marker *marker) {
    return stack_height(marker) > 1 || marker->packet->next;
}

// The oldest entries go, because in a tree they lead to the most work.
void stack_offer(struct marker *marker) {
    if (load_acquire(&marker->offer_state) != OFFER_EMPTY || !stack_has_surplus(marker)) {
        return;
    }
    struct packet *newest = marker->packet;
    newest->count = stack_height(marker);
    struct packet *source = newest->next && newest->next->count ? newest->next : newest;
    size_t count = source->next && source != newest ? source->count : (source->count + 1) / 2;
    marker->offer.count = count;
    source->count -= count;
    memcpy(marker->offer.entries, source->entries, count * sizeof(uintptr_t));
    memmove(source->entries, source->entries + count, source->count * sizeof(uintptr_t));
    if (source != newest && source->next) {
        newest->next = source->next;
        bnd_free(source);
    }
    stack_enter(marker, newest);
    store_release(&marker->offer_state, count ? OFFER_OPEN : OFFER_EMPTY);
}

bool stack_steal(struct marker *thief, struct marker *victim) {
    enum offer_state expected = OFFER_OPEN;
    if (load_relaxed(&victim->offer_state) != expected ||
        !__atomic_compare_exchange_n(&victim->offer_state, &expected, OFFER_CLAIMED, false,
                                     __ATOMIC_ACQUIRE, __ATOMIC_RELAXED)) {
        return false;
    }
    thief->floor.count = victim->offer.count;
    memcpy(thief->floor.entries, victim->offer.entries, victim->offer.count * sizeof(uintptr_t));
    stack_enter(thief, &thief->floor);
    store_release(&victim->offer_state, OFFER_EMPTY);
    return true;
}
