#include "tests/arena/support.h"

#include <binned/ownership.h>
#include <pthread.h>

enum { SLOTS = 12, STEPS = 20000 };

typedef struct Value {
    size_t serial;
    BND_SELF;
} Value;
typedef Value LocalValue;

static int deaths[STEPS];

static void value_destroy(Value *value) {
    deaths[value->serial]++;
}

static void value_delete(Value *value) {
    value_destroy(value);
    bnd_free(value);
}

static Value *value_create(size_t serial) {
    return memcpy(bnd_malloc(sizeof(Value)), &(Value){.serial = serial}, sizeof(Value));
}

BND_SHARED_TYPE(Value, value_destroy, BND_FROM_THIS);
BND_SHARED_TYPE(LocalValue, value_destroy, BND_FROM_THIS | BND_SINGLE_THREAD);

// What each slot should hold: a serial, or 0 for nothing.
static size_t model_strong[SLOTS];
static size_t model_weak[SLOTS];

static uint32_t model_owners(size_t serial) {
    uint32_t owners = 0;
    for (size_t slot = 0; serial && slot < SLOTS; slot++) {
        owners += model_strong[slot] == serial;
    }
    return owners;
}

enum operation { MAKE, ADOPT, COPY, FROM_THIS, MOVE, PIN, WEAKEN, COPY_WEAK, OPERATIONS };

static void model_apply(enum operation operation, size_t to, size_t from, size_t serial) {
    if (operation >= WEAKEN) {
        model_weak[to] = operation == WEAKEN ? model_strong[from] : model_weak[from];
        return;
    }
    size_t gained = operation <= ADOPT ? serial : model_strong[from];
    if (operation == PIN) {
        gained = model_owners(model_weak[from]) ? model_weak[from] : 0;
    } else if (operation == MOVE) {
        model_strong[from] = 0;
    }
    model_strong[to] = gained;
}

#define DEFINE_MODEL_RUN(Type)                                                             \
    static void run_##Type(uint64_t random) {                                              \
        Type##_shared strong[SLOTS] = {0};                                                 \
        Type##_weak weak[SLOTS] = {0};                                                     \
        for (size_t serial = 1; serial < STEPS; serial++) {                                \
            enum operation operation = (enum operation)random_below(&random, OPERATIONS);  \
            size_t to = random_below(&random, SLOTS), from = random_below(&random, SLOTS); \
            size_t lost = model_strong[to];                                                \
            if (operation >= WEAKEN) {                                                     \
                BND_SCOPED(Type##_weak) old = weak[to];                                    \
                weak[to] = operation == WEAKEN ? bnd_shared_weak(strong[from])             \
                                               : bnd_shared_copy(weak[from]);              \
            } else {                                                                       \
                Type##_shared gained =                                                     \
                    operation == MAKE ? bnd_shared_make(Type, .serial = serial)            \
                    : operation == ADOPT                                                   \
                        ? bnd_shared_adopt(Type, value_create(serial), value_delete)       \
                    : operation == COPY ? bnd_shared_copy(strong[from])                    \
                    : operation == MOVE ? bnd_move(&strong[from])                          \
                    : operation == PIN  ? bnd_shared_pin(weak[from])                       \
                                        : bnd_shared_from_this(Type, strong[from].ptr);     \
                bnd_shared_release(&strong[to]);                                           \
                strong[to] = gained;                                                       \
            }                                                                              \
            model_apply(operation, to, from, serial);                                      \
            cr_assert((strong[to].ptr ? strong[to].ptr->serial : 0) == model_strong[to] && \
                      bnd_shared_count(strong[to]) == model_owners(model_strong[to]) &&    \
                      bnd_shared_count(weak[to]) == model_owners(model_weak[to]) &&        \
                      deaths[lost] == (lost && !model_owners(lost)));                      \
        }                                                                                  \
        for (size_t slot = 0; slot < SLOTS; slot++) {                                      \
            bnd_shared_release(&strong[slot]);                                             \
            bnd_shared_release(&weak[slot]);                                               \
        }                                                                                  \
        cr_assert_eq(heap_in_use(), 0);                                                    \
    }

DEFINE_MODEL_RUN(Value)
DEFINE_MODEL_RUN(LocalValue)

static void *run_in_a_thread(void *unused) {
    run_Value(1);
    return unused;
}

Test(shared, follows_a_model_with_atomic_counts) {
    pthread_t thread;
    pthread_create(&thread, NULL, run_in_a_thread, NULL);
    pthread_join(thread, NULL);
}

Test(shared, follows_a_model_in_single_thread_mode) {
    run_LocalValue(2);
}

typedef struct Wide {
    _Alignas(128) char bytes[128];
} Wide;
BND_SHARED_TYPE(Wide);

Test(shared, a_value_and_its_counts_are_one_block) {
    BND_SCOPED(Value_nonnull) value = bnd_shared_make_nonnull(Value, 1, {0});
    cr_assert_eq(heap_in_use(), bnd_good_size(sizeof(Value) + 16));
    BND_SCOPED(Wide_shared) wide = bnd_shared_make(Wide);
    cr_assert((uintptr_t)wide.ptr % 128 == 0 && wide.ptr->bytes[127] == 0);
    BND_SCOPED(Wide_nonnull) sure = bnd_shared_nonnull(wide);
    cr_assert(sure.ptr == wide.ptr && bnd_shared_count(sure) == 2);
}

Test(shared, from_this_is_empty_without_an_owner) {
    static Value kept = {.serial = 1};
    cr_assert_null(bnd_shared_from_this(Value, &kept).ptr);
    Value_shared owner = bnd_shared_adopt(Value, &kept, value_destroy);
    Value copy = kept;
    cr_assert_null(bnd_shared_from_this(Value, &copy).ptr);
    bnd_shared_release(&owner);
    BND_SCOPED(Value_shared)
    in_the_same_block = bnd_shared_adopt(Value, value_create(2), value_delete);
    cr_assert_null(bnd_shared_from_this(Value, &kept).ptr);
    cr_assert_null(bnd_shared_adopt(Value, NULL, value_delete).ptr);
}

typedef struct Node Node;
static void node_destroy(Node *node);
BND_SHARED_TYPE(Node, node_destroy, BND_FROM_THIS);

struct Node {
    Node_shared child;
    Node_weak parent;
    BND_SELF;
};

static void node_destroy(Node *node) {
    cr_assert_null(bnd_shared_from_this(Node, node).ptr);
    bnd_shared_release(&node->child);
    bnd_shared_release(&node->parent);
}

Test(shared, a_dying_value_may_drop_the_last_weak_pointer_to_itself) {
    Node_shared root = bnd_shared_make(Node);
    root.ptr->child = bnd_shared_make(Node, .parent = bnd_shared_weak(root));
    bnd_shared_release(&root);
    cr_assert_eq(heap_in_use(), 0);
}

Test(shared, nothing_is_lost_at_the_limit) {
    cr_assert(bnd_option_set("limit", "1M"));
    Node_shared chain = bnd_shared_make(Node);
    for (Node_shared next; (next = bnd_shared_make(Node, .child = bnd_move(&chain))).ptr;) {
        chain = next;
    }
    cr_assert(errno == ENOMEM && chain.ptr);
    static Value kept = {.serial = 1};
    while (bnd_shared_adopt(Value, &kept, value_destroy).ptr) {
    }
    cr_assert_eq(deaths[1], 1);
}
