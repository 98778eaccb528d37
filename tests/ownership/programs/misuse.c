// Makes the mistake that its argument names.
#include <binned/ownership.h>
#include <string.h>

typedef struct Node Node;
BND_SHARED_TYPE(Node);
BND_UNIQUE_TYPE(Number, int, bnd_free);

struct Node {
    BND_COUNTED;
    Node_shared next;
};
BND_COUNTED_TYPE(Node);

static const char *wanted;

static bool is(const char *name) {
    return !strcmp(wanted, name);
}

static void misuse_shared(void) {
    Node_shared node = bnd_shared_make(Node);
    Node_shared borrowed = node;
    if (is("overflow") || is("pin_overflow") || is("weak_overflow")) {
        Node_weak weak = bnd_shared_weak(node);
        // Two billion real copies would take too long.
        node.bnd_block->counts += (INT32_MAX - 2ULL) << (is("weak_overflow") ? 32 : 0);
        for (int copy = 0; copy < 3; copy++) {
            is("weak_overflow")  ? (void)bnd_shared_copy(weak)
            : is("pin_overflow") ? (void)bnd_shared_pin(weak)
                                 : (void)bnd_shared_copy(node);
        }
    }
    bnd_shared_release(&node);
    if (is("below_zero")) {
        bnd_shared_release(&borrowed);
    } else if (is("copy_of_the_dead")) {
        bnd_shared_copy(borrowed);
    } else if (is("null")) {
        bnd_shared_nonnull(node);
    } else if (is("no_memory") && bnd_option_set("limit", "1M")) {
        for (;;) {
            bnd_shared_make_nonnull(Node);
        }
    }
}

static void misuse_counted(void) {
    Node *node = bnd_counted_make(Node);
    if (is("counted_overflow")) {
        node->bnd_counted.counts = INT32_MAX;
        (void)bnd_counted_retain(bnd_counted_retain(node));
    }
    bnd_counted_release(node);
    if (is("counted_below_zero")) {
        bnd_counted_release(node);
    }
}

static void leak(void) {
#line 100 "leaks.c"
    for (int turn = 0; turn < 3; turn++) {
        BND_SCOPED(Node_shared) cycle = bnd_shared_make(Node);
        cycle.ptr->next = turn ? bnd_shared_copy(cycle) : cycle.ptr->next;
    }
    bnd_counted_make(Node);
    bnd_unique_make(Number, 1);
    BND_SCOPED(Number) released = bnd_unique_make(Number, 2);
}

int main(int count, char **arguments) {
    wanted = arguments[count - 1];
    misuse_shared();
    misuse_counted();
    if (is("leak") || (is("switch_on_and_leak") && bnd_option_set("list_alive", "on"))) {
        leak();
    }
}
