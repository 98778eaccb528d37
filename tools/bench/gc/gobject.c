// GObject, doing for each object what the lifetime workloads of binned.c do.
#include "harness.h"

#include <glib-object.h>
#include <string.h>

typedef struct {
    GObject parent;
    GObject *left, *right, *extra;
    long value, spare;
    char *text;
    GArray *numbers;
} Node;

static GObjectClass *parent_class;
static size_t hook_calls;

static void hooked_init(GTypeInstance *instance, void *unused) {
    hook_calls += instance != unused;
}

static void hooked_dispose(GObject *object) {
    hook_calls++;
    parent_class->dispose(object);
}

static void hooked_finalize(GObject *object) {
    hook_calls++;
    parent_class->finalize(object);
}

static void hooked_class_init(void *hooked_class, void *unused) {
    (void)unused;
    parent_class = g_type_class_peek_parent(hooked_class);
    G_OBJECT_CLASS(hooked_class)->dispose = hooked_dispose;
    G_OBJECT_CLASS(hooked_class)->finalize = hooked_finalize;
}

static void buffers_use(Node *node) {
    node->text = g_strdup("a short label");
    node->numbers = g_array_new(FALSE, FALSE, sizeof(int));
    for (int number = 0; number < 4; number++) {
        g_array_append_val(node->numbers, number);
    }
    g_free(node->text);
    g_array_unref(node->numbers);
}

static void weak_use(Node *node) {
    GWeakRef weak;
    g_weak_ref_init(&weak, node);
    g_object_unref(g_weak_ref_get(&weak));
    g_weak_ref_clear(&weak);
}

static void parts_use(Node *node) {
    node->left = g_object_new(G_OBJECT_TYPE(node), NULL);
    node->right = g_object_new(G_OBJECT_TYPE(node), NULL);
    g_clear_object(&node->left);
    g_clear_object(&node->right);
}

enum { HOOKS = 1, BUFFERS = 2, WEAK = 4, PARTS = 8 };

static double lifetimes(size_t features) {
    size_t size = features & BUFFERS ? sizeof(Node) : offsetof(Node, text);
    GType type = g_type_register_static_simple(
        G_TYPE_OBJECT, "Node", sizeof(GObjectClass), features & HOOKS ? hooked_class_init : NULL,
        (guint)size, features & HOOKS ? hooked_init : NULL, 0);
    double started = nanoseconds_now();
    for (size_t turn = 0; turn < MEGA; turn++) {
        Node *node = g_object_new(type, NULL);
        node->value = 1;
        if (features & ~(size_t)HOOKS) {
            (features & BUFFERS ? buffers_use : features & WEAK ? weak_use : parts_use)(node);
        }
        g_object_unref(node);
    }
    return (nanoseconds_now() - started) / MEGA;
}

static const struct workload workloads[] = {
    {"plain", lifetimes, 0},
    {"hooks", lifetimes, HOOKS},
    {"buffers", lifetimes, BUFFERS},
    {"hooks+buffers", lifetimes, HOOKS | BUFFERS},
    {"weak", lifetimes, WEAK},
    {"subobjects", lifetimes, PARTS},
    {0},
};

int main(int argc, char **argv) {
    return workloads_main(argc, argv, workloads, NULL);
}
