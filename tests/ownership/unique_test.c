#include "tests/arena/support.h"

#include <binned/ownership.h>

static int closed;

static int count_closing(const int *descriptor) {
    return closed += *descriptor;
}

BND_UNIQUE_TYPE(Descriptor, int, count_closing);
BND_UNIQUE_TYPE(Number, long, bnd_free);

Test(unique, ends_its_value_once_after_moves) {
    int one = 1;
    {
        BND_SCOPED(Descriptor) outer = {0};
        {
            BND_SCOPED(Descriptor) inner = bnd_unique_adopt(Descriptor, &one);
            outer = bnd_move(&inner);
            cr_assert(!inner.ptr && outer.ptr == &one && sizeof outer == sizeof &one);
        }
        cr_assert_eq(closed, 0);
    }
    cr_assert_eq(closed, 1);
}

Test(unique, can_be_released_early_or_give_its_value_up) {
    int one = 1;
    Descriptor owner = bnd_unique_adopt(Descriptor, &one);
    cr_assert_eq(bnd_unique_take(Descriptor, &owner), &one);
    bnd_unique_release(Descriptor, &owner);
    cr_assert_eq(closed, 0);

    Number number = bnd_unique_make(Number, 7);
    cr_assert(*number.ptr == 7 && heap_in_use() > 0);
    bnd_unique_release(Number, &number);
    cr_assert(!number.ptr && heap_in_use() == 0);
}
