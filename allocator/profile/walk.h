// Lists a stack through the interface that C++ exceptions use, whoever implements it.
#pragma once

#include "allocator/base.h"

#include <unwind.h>

struct walker {
    __typeof__(_Unwind_Backtrace) *step_through;
    __typeof__(_Unwind_GetIP) *address_of;
};

struct walk {
    struct walker walker;
    uintptr_t *next;
    const uintptr_t *end;
};

static inline _Unwind_Reason_Code walk_add(struct _Unwind_Context *frame, void *context) {
    struct walk *walk = context;
    *walk->next = walk->walker.address_of(frame);
    walk->next += *walk->next != 0;
    return walk->next < walk->end ? _URC_NO_REASON : _URC_END_OF_STACK;
}

INLINE size_t walk_frames(struct walker walker, uintptr_t *frames, size_t room) {
    struct walk walk = {walker, frames, frames + room};
    walker.step_through(walk_add, &walk);
    return (size_t)(walk.next - frames);
}
