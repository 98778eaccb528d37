// The sizes of the blocks that pools hold.
#pragma once

#include "base.h"

// X(previous size, size). Steps of 16 to 256, then eight a doubling, each stretched as far as
// the same number of blocks still fits in a pool. One more class stands just above each power of
// two, for programs that add a header to one.
// clang-format off
#define SIZE_CLASSES(X) \
    X(0, 16) X(16, 32) X(32, 48) X(48, 64) X(64, 80) X(80, 96) \
    X(96, 112) X(112, 128) X(128, 144) X(144, 160) X(160, 176) X(176, 192) \
    X(192, 208) X(208, 224) X(224, 240) X(240, 256) X(256, 272) X(272, 288) \
    X(288, 320) X(320, 352) X(352, 384) X(384, 416) X(416, 448) X(448, 480) \
    X(480, 512) X(512, 528) X(528, 576) X(576, 640) X(640, 704) X(704, 768) \
    X(768, 832) X(832, 896) X(896, 960) X(960, 1024) X(1024, 1056) X(1056, 1168) \
    X(1168, 1280) X(1280, 1424) X(1424, 1552) X(1552, 1680) X(1680, 1808) X(1808, 1920) \
    X(1920, 2048) X(2048, 2112) X(2112, 2336) X(2336, 2608) X(2608, 2848) X(2848, 3120) \
    X(3120, 3440) X(3440, 3632) X(3632, 3840) X(3840, 4096) X(4096, 4368) X(4368, 4672) \
    X(4672, 5040) X(5040, 5456) X(5456, 5952) X(5952, 6544) X(6544, 7280) X(7280, 8192)
// clang-format on

#define CLASS_NAME(previous, size) CLASS_OF_##size,
enum { CLASS_NONE, SIZE_CLASSES(CLASS_NAME) CLASS_END };
#define CLASS_FIRST 1U
// What the side table says of a pool that holds a profiled block. Its layout and its bin are all
// zeros, so every free takes the slow path.
#define CLASS_WATCHED CLASS_END
#define SMALL_MAX (8 * KIB)

struct size_class {
    uint32_t reciprocal; // 2^32 / size, rounded up: divides any offset in a pool exactly
    uint16_t size;
    uint16_t blocks; // in one pool
};

extern HIDDEN const struct size_class size_classes[CLASS_WATCHED + 1];
// Tables hold a class shifted by this much, which one instruction then scales to its bin.
#define CLASS_SHIFT 2U
extern HIDDEN const uint8_t shifted_class_by_step[SMALL_MAX / MIN_ALIGNMENT + 1];

INLINE size_t shifted_class_of(size_t size) {
    return shifted_class_by_step[(size + MIN_ALIGNMENT - 1) / MIN_ALIGNMENT];
}

INLINE size_t size_class_of(size_t size) {
    return shifted_class_of(size) >> CLASS_SHIFT;
}

INLINE size_t size_class_size(size_t size_class) {
    return size_classes[size_class].size;
}

// Which block of its pool an address lies in.
INLINE size_t block_index(uintptr_t address, uint32_t reciprocal) {
    return ((uint64_t)(uint16_t)address * reciprocal) >> 32;
}

// The fraction that the division leaves is below one step only for a multiple of the size.
INLINE bool block_starts_at(uintptr_t address, uint32_t reciprocal) {
    return (uint32_t)((uint16_t)address * reciprocal) < reciprocal;
}
