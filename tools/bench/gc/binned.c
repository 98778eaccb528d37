// Binned, through its public headers and shared library, with its default settings.
#include <binned/objects.h>
#include <string.h>

BND_CLASS(Node, bnd_object, BND_REF(Node, left), BND_REF(Node, right), BND_REF(Node, extra),
          BND_VALUE(long, value), BND_VALUE(long, spare));
BND_CLASS(Table, bnd_object, BND_TAIL(BND_REF(Node, nodes)));
BND_DEFINE(Node);
BND_DEFINE(Table);

enum { BUDGET_US = 500, KINDS = 1024 };

static void *kept[2];
static bnd_class *kinds[KINDS];

static void kept_trace(void *unused, bnd_tracer *tracer) {
    (void)unused;
    bnd_trace(tracer, kept[0]);
    bnd_trace(tracer, kept[1]);
}

static Node *node_new_of_kind(size_t kind) {
    bnd_class **cls = &kinds[kind % KINDS];
    if (!*cls) {
        char name[16];
        snprintf(name, sizeof name, "Kind%zu", kind % KINDS);
        *cls = bnd_class_derive(BND_CLASS_OF(Node), name);
        bnd_root_add(bnd_class_defaults(*cls));
    }
    return bnd_create(*cls, NULL);
}

static inline void heap_poll(void) {
    if (bnd_step_due()) {
        bnd_step(BUDGET_US);
    }
}

static inline void worker_poll(void) {
    if (bnd_step_due()) {
        unsigned suspended = bnd_guard_suspend();
        heap_poll();
        bnd_guard_resume(suspended);
    }
    bnd_safepoint();
}

static bnd_gc_stats stats_now(void) {
    bnd_gc_stats stats;
    bnd_gc_stats_get(&stats);
    return stats;
}

// What a frame loses means little unless the collector keeps up.
static uint64_t cycles_untimed;
#define heap_frames_timed() (cycles_untimed = stats_now().full_cycles)
#define heap_frames_end(least)                                   \
    require(stats_now().full_cycles - cycles_untimed >= (least), \
            "the frames spanned too few full cycles")
#define node_new() bnd_new(Node)
#define node_link bnd_set
#define table_new(count) bnd_new(Table, .tail = (count))
#define table_link(table, index, node) bnd_set(table, nodes.items[index], node)
#define heap_keep(slot, object) (kept[slot] = (object))
#define heap_hold_off(holds)
#define heap_collect bnd_collect
#define heap_frames_begin()
#define heap_frame_end() bnd_step(BUDGET_US)
#define worker_begin bnd_guard_enter
#define worker_end bnd_guard_leave

#include "workloads.h"

static size_t hook_calls;

static void hook_count(Node *node) {
    hook_calls += node != NULL;
}

BND_CLASS(Hooked, Node);
BND_CLASS(Owning, Node, BND_STRING(text), BND_ARRAY(BND_VALUE(int, numbers)));
BND_CLASS(Laden, Owning);
BND_CLASS(Composite, Node, BND_SUBOBJECT(Node, first), BND_SUBOBJECT(Node, second));

static void hooked_count(Hooked *hooked) {
    hook_count(&hooked->base);
}

static void laden_count(Laden *laden) {
    hook_count(&laden->base.base);
}

BND_DEFINE(Hooked, .construct = hooked_count, .begin_destroy = hooked_count,
           .finish_destroy = hooked_count);
BND_DEFINE(Owning);
BND_DEFINE(Laden, .construct = laden_count, .begin_destroy = laden_count,
           .finish_destroy = laden_count);
BND_DEFINE(Composite);

static inline double lifetimes(size_t count, void (*make)(size_t turn)) {
    double started = nanoseconds_now();
    for (size_t turn = 0; turn < count; turn++) {
        make(turn);
        heap_poll();
    }
    bnd_collect();
    double time = (nanoseconds_now() - started) / (double)count;
    require(stats_now().objects_freed >= count, "objects were left");
    return time;
}

// Each instance gets a string and an array of its own.
static void buffers_fill(Owning *owning) {
    bnd_set_string(owning, text, "a short label");
    for (int number = 0; number < 4; number++) {
        bnd_array_push(owning, numbers, number);
    }
}

#define LIFETIME(name, statement)                  \
    static void name##_make(size_t turn) {         \
        (void)turn;                                \
        statement;                                 \
    }                                              \
    static double name##_lifetimes(size_t count) { \
        return lifetimes(count, name##_make);      \
    }

static void named_new(size_t turn) {
    char name[] = "object_0000";
    for (char *digit = strchr(name, '0'); *digit; digit++, turn /= 32) {
        *digit = (char)('A' + turn % 32);
    }
    require(bnd_new(Node, .name = name) && bnd_find(NULL, name), "a name was lost");
}

LIFETIME(plain, bnd_new(Node)->value = 1)
LIFETIME(hooks, (void)bnd_new(Hooked))
LIFETIME(buffers, buffers_fill(bnd_new(Owning)))
LIFETIME(both, buffers_fill(&bnd_new(Laden)->base))
LIFETIME(weak, require(bnd_weak_get(bnd_weak_of(bnd_new(Node))) != NULL, "a handle failed"))
LIFETIME(names, named_new(turn))
LIFETIME(subobjects, (void)bnd_new(Composite))

static double marking_milliseconds(void) {
    enum { COLLECTIONS = 20 };
    bnd_collect();
    bnd_gc_stats before = stats_now();
    for (int turn = 0; turn < COLLECTIONS; turn++) {
        bnd_collect();
    }
    uint64_t total = 0;
    for (bnd_phase phase = BND_PHASE_CLEAR; phase <= BND_PHASE_MARK; phase++) {
        total += stats_now().phase_nanoseconds[phase] - before.phase_nanoseconds[phase];
    }
    return (double)total / COLLECTIONS / MEGA;
}

static void tree_list(Node *node, void ***end) {
    if (node) {
        *(*end)++ = node;
        tree_list(node->left, end);
        tree_list(node->right, end);
    }
}

enum { LEVELS = 100 };
enum treatment { ORDINARY, CLUSTERED, PERMANENT };

// A hundred trees, the quickest shape to mark one by one. Every tenth node shares an outside
// object.
static double levels_marking(size_t treatment) {
    static void *members[MEGA / LEVELS];
    Table *levels = kept[0] = table_new(LEVELS);
    Node *shared = node_new();
    if (treatment == PERMANENT) {
        bnd_permanent_begin();
    }
    for (size_t level = 0; level < LEVELS; level++) {
        table_link(levels, level, tree_new(MEGA / LEVELS));
        tree_list(levels->nodes.items[level], &(void **){members});
        for (size_t index = 0; index < MEGA / LEVELS; index += 10) {
            bnd_set((Node *)members[index], extra, shared);
        }
        require(treatment != CLUSTERED || bnd_cluster_create_from(members, MEGA / LEVELS),
                "no memory");
    }
    double time = marking_milliseconds();
    require(stats_now().objects > MEGA, "objects were lost");
    return time;
}

// The header, and all that the allocator holds beyond the objects' slots.
static double overhead(size_t count) {
    bnd_stats before;
    bnd_stats after;
    bnd_stats_get(&before);
    kept[0] = chain_new(count);
    bnd_collect();
    bnd_stats_get(&after);
    size_t held = after.in_use + after.metadata - before.in_use - before.metadata;
    return (double)held / (double)count - (double)(sizeof(Node) - sizeof(bnd_object));
}

#define FIELD_NAME "field_%03zo"
#define EIGHT_FIELDS(row)                                               \
    BND_VALUE(int, field_##row##0), BND_VALUE(int, field_##row##1),     \
        BND_VALUE(int, field_##row##2), BND_VALUE(int, field_##row##3), \
        BND_VALUE(int, field_##row##4), BND_VALUE(int, field_##row##5), \
        BND_VALUE(int, field_##row##6), BND_VALUE(int, field_##row##7)

BND_CLASS(Small, bnd_object, EIGHT_FIELDS(00));
BND_CLASS(Big, Small, EIGHT_FIELDS(01), EIGHT_FIELDS(02), EIGHT_FIELDS(03), EIGHT_FIELDS(04),
          EIGHT_FIELDS(05), EIGHT_FIELDS(06), EIGHT_FIELDS(07), EIGHT_FIELDS(10), EIGHT_FIELDS(11),
          EIGHT_FIELDS(12), EIGHT_FIELDS(13), EIGHT_FIELDS(14), EIGHT_FIELDS(15), EIGHT_FIELDS(16),
          EIGHT_FIELDS(17));
BND_DEFINE(Small);
BND_DEFINE(Big);

static void class_add(const char *name) {
    require(bnd_class_derive(BND_CLASS_OF(Node), name) != NULL, "no memory");
}

static bool class_is_found(const char *name) {
    return bnd_class_find(name);
}

static void *fields_new(size_t count) {
    return bnd_create(count > FEW_FIELDS ? BND_CLASS_OF(Big) : BND_CLASS_OF(Small), NULL);
}

static int field_set_and_get(void *object, const char *name, int value) {
    int found = 0;
    bnd_field_set(object, name, &value, sizeof value);
    bnd_field_get(object, name, &found, sizeof found);
    return found;
}

#include "reflection.h"

static double marking_nanoseconds(size_t count) {
    enum { COLLECTIONS = 3 };
    double times[COLLECTIONS];
    for (size_t turn = 0; turn < COLLECTIONS; turn++) {
        double started = nanoseconds_now();
        bnd_collect();
        times[turn] = (nanoseconds_now() - started) / (double)count;
    }
    require(stats_now().objects >= count, "objects were lost");
    return quantile(times, COLLECTIONS, 0.5);
}

// Prints the nanoseconds for each object to create a heap, to create and collect beside it, and to
// collect it as a tree and with random links. Returns the percentage of its memory that is
// metadata.
static double scale(size_t count) {
    double started = nanoseconds_now();
    Node **nodes = nodes_new(count);
    printf("%g ", (nanoseconds_now() - started) / (double)count);
    levels_link(nodes, count);
    for (size_t index = count - 3; index < count; index++) { // which the tree may leave out
        bnd_root_add(nodes[index]);
    }
    kept[0] = nodes[0];
    bnd_collect();
    bnd_stats held;
    bnd_stats_get(&held);
    printf("%g ", churn_time(chain_drop));
    printf("%g ", marking_nanoseconds(count));
    graph_link(nodes, count);
    printf("%g ", marking_nanoseconds(count));
    free(nodes);
    return 100 - 100 * (double)(count * sizeof(Node)) / (double)(held.in_use + held.metadata);
}

static const struct workload own_workloads[] = {
    REFLECTION_WORKLOADS,
    {"scale-5m", scale, 5 * MEGA},
    {"scale-50m", scale, 50 * MEGA},
    {"plain", plain_lifetimes, 20 * MEGA},
    {"hooks", hooks_lifetimes, 10 * MEGA},
    {"buffers", buffers_lifetimes, 10 * MEGA},
    {"hooks+buffers", both_lifetimes, 10 * MEGA},
    {"weak", weak_lifetimes, 5 * MEGA},
    {"names", names_lifetimes, 2 * MEGA},
    {"subobjects", subobjects_lifetimes, 2 * MEGA},
    {"unclustered", levels_marking, ORDINARY},
    {"clusters", levels_marking, CLUSTERED},
    {"permanent", levels_marking, PERMANENT},
    {"overhead", overhead, 4 * MEGA},
    {0},
};

int main(int argc, char **argv) {
    bnd_hold_callback(kept_trace, NULL);
    return workloads_main(argc, argv, own_workloads, shared_workloads);
}
