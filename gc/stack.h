// A marker's stack of objects that are marked and yet to be scanned, and stealing from it.
#pragma once

#include "gc/marker.h"

void stack_init(struct marker *marker);
// Goes up to a new packet. Returns false if memory ran out.
bool stack_ascend(struct marker *marker);
// Goes down from an empty packet. Returns false at the floor.
bool stack_descend(struct marker *marker);

// Whether the stack has enough to share.
bool stack_has_surplus(const struct marker *marker);
// Moves part of the stack to the offer, unless the last offer still stands.
void stack_offer(struct marker *marker);
// Moves the victim's offer to the thief's stack, which must be empty.
bool stack_steal(struct marker *thief, struct marker *victim);

// How many entries the newest packet has.
static inline size_t stack_height(const struct marker *marker) {
    return (size_t)(marker->top - marker->packet->entries);
}

// Cannot fail: without memory it puts the object's chunk in SET_OVERFLOWED.
static inline void stack_push(struct marker *marker, bnd_object *object) {
    if (likely(stack_height(marker) < PACKET_ENTRIES) || stack_ascend(marker)) {
        *marker->top++ = (uintptr_t)object;
    } else {
        chunk_join(chunk_of(object), SET_OVERFLOWED);
    }
}
