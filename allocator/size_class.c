#include "size_class.h"

#define CLASS_CHECK(previous, size)                                                \
    _Static_assert((size) % MIN_ALIGNMENT == 0, "blocks are aligned");             \
    _Static_assert((size) - (previous) <= 16 || (size) - (previous) <= (size) / 7, \
                   "steps are small");                                             \
    _Static_assert(UNIT_SIZE % (size) < UNIT_SIZE / 64, "a pool's tail is small");
SIZE_CLASSES(CLASS_CHECK)

#define CLASS_ROW(previous, size) \
    [CLASS_OF_##size] = {UINT32_MAX / (size) + 1, size, UNIT_SIZE / (size)},
const struct size_class size_classes[CLASS_WATCHED + 1] = {SIZE_CLASSES(CLASS_ROW)};

#define CLASS_STEPS(previous, size) \
    [(previous) / MIN_ALIGNMENT + 1 ...(size) / MIN_ALIGNMENT] = CLASS_OF_##size << CLASS_SHIFT,
const uint8_t shifted_class_by_step[] = {[0] = CLASS_FIRST << CLASS_SHIFT,
                                         SIZE_CLASSES(CLASS_STEPS)};
