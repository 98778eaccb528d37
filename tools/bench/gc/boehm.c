// Boehm's collector, with bare payloads and parallel marking.
#define GC_THREADS
#include <gc/gc.h>
#include <stdbool.h>

typedef struct Node {
    struct Node *left, *right, *extra;
    long value, spare;
} Node;
typedef Node *Table;

static void *volatile kept[2];

#define node_new() ((Node *)GC_MALLOC(sizeof(Node)))
#define node_new_of_kind(kind) ((void)(kind), node_new())
#define node_link(node, member, value) ((node)->member = (value))
#define table_new(count) ((Table *)GC_MALLOC((count) * sizeof(void *)))
#define table_link(table, index, node) ((table)[index] = (node))
#define heap_keep(slot, object) (kept[slot] = (object))
#define heap_hold_off(holds) ((holds) ? GC_disable() : GC_enable())
#define heap_collect GC_gcollect
#define heap_poll()
#define heap_frame_end()
#define heap_frames_timed()
#define heap_frames_end(least)
#define worker_begin()
#define worker_poll()
#define worker_end()

// Allocation then does the collecting, in increments that aim at this limit.
static void heap_frames_begin(void) {
    GC_enable_incremental();
    GC_set_time_limit_tv((struct GC_timeval_s){.tv_nsec = 500 * 1000});
}

#include "workloads.h"

int main(int argc, char **argv) {
    GC_INIT();
    GC_start_mark_threads();
    return workloads_main(argc, argv, shared_workloads, NULL);
}
