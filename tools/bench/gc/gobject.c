// GObject, doing for each object what the lifetime workloads of binned.c do.
#include "harness.h"

#include <glib-object.h>
#include <stdbool.h>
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

#define FIELD_NAME "field-%03zo" // GObject is slower with an underscore

typedef struct {
    GObject parent;
    int values[MANY_FIELDS];
} Fields;

static void class_add(const char *name) {
    g_type_register_static_simple(G_TYPE_OBJECT, name, sizeof(GObjectClass), NULL, sizeof(Node),
                                  NULL, 0);
}

static bool class_is_found(const char *name) {
    return g_type_from_name(name);
}

static void fields_set(GObject *object, guint id, const GValue *value, GParamSpec *unused) {
    (void)unused;
    ((Fields *)object)->values[id - 1] = g_value_get_int(value);
}

static void fields_get(GObject *object, guint id, GValue *value, GParamSpec *unused) {
    (void)unused;
    g_value_set_int(value, ((Fields *)object)->values[id - 1]);
}

static void fields_class_init(void *fields_class, void *count) {
    G_OBJECT_CLASS(fields_class)->set_property = fields_set;
    G_OBJECT_CLASS(fields_class)->get_property = fields_get;
    for (size_t index = 0; index < *(size_t *)count; index++) {
        char *name = g_strdup_printf(FIELD_NAME, index);
        GParamFlags flags = G_PARAM_READWRITE | G_PARAM_EXPLICIT_NOTIFY; // Binned notifies nobody
        g_object_class_install_property(fields_class, (guint)index + 1,
                                        g_param_spec_int(name, NULL, NULL, 0, G_MAXINT, 0, flags));
        g_free(name);
    }
}

static void *fields_new(size_t count) {
    GTypeInfo info = {.class_size = sizeof(GObjectClass),
                      .class_init = fields_class_init,
                      .class_data = &count,
                      .instance_size = sizeof(Fields)};
    return g_object_new(g_type_register_static(G_TYPE_OBJECT, "Fields", &info, 0), NULL);
}

static int field_set_and_get(void *object, const char *name, int value) {
    int found = 0;
    g_object_set(object, name, value, NULL);
    g_object_get(object, name, &found, NULL);
    return found;
}

#include "reflection.h"

static const struct workload workloads[] = {
    REFLECTION_WORKLOADS,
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
