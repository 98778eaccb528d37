#include "objects/heap.h"

struct heap heap = {.due_at = MIB};
bnd_private_signal_set bnd_private_signals;

void heap_stage_set(enum stage stage, bool running_hooks) {
    heap.stage = stage;
    heap.check_dead = heap.verify || stage == STAGE_DESTROYING || running_hooks;
    store_relaxed(&bnd_private_signals.watch_all, heap.check_dead || stage == STAGE_MARKING);
}

void heap_bytes_add(ptrdiff_t bytes) {
    if (add_fetch(&heap.bytes, bytes) >= load_relaxed(&heap.due_at)) {
        store_relaxed(&bnd_private_signals.step_due, true);
    }
}
