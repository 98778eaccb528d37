// On aarch64 the compiler's unwinder stands in for libunwind, whose version 1.6 gives return
// addresses that are off by one and cannot read those that pointer authentication has signed.
//
// The shared libraries link a copy of their own. The process's copy calls malloc under the lock
// that guards the frames which a JIT has registered, and a sample there would wait for that lock.
#include "libunwind.h"

#if defined(__aarch64__)
#include "walk.h"

int libunwind_load(void) {
    return 0;
}

size_t libunwind_backtrace(uintptr_t *frames, size_t room, bool afresh) {
    (void)afresh;
    return walk_frames((struct walker){_Unwind_Backtrace, _Unwind_GetIP}, frames, room);
}

bool libunwind_can_teach(void) {
    return false;
}

struct frame_rule libunwind_learn(uintptr_t address) {
    (void)address;
    return (struct frame_rule){.kind = FRAME_UNUSUAL};
}
#endif
