// A module that leaves behind all that it can.
#include "tests/objects/fixtures.h"

BND_CLASS(Gadget, Witness, BND_STRING(motto, "from the module"), BND_NATIVE(bnd_handle, held));

static void gadget_start(Gadget *gadget) {
    gadget->held = bnd_hold(bnd_new(Leaf));
}

static void gadget_finish(Gadget *gadget) {
    bnd_release(gadget->held);
}

BND_DEFINE(Gadget, .post_init = gadget_start, .finish_destroy = gadget_finish);

static Node *cached;

static void cache_trace(void *unused, bnd_tracer *tracer) {
    (void)unused;
    bnd_trace(tracer, cached);
}

Node *plugin_start(bnd_handle *gift);

Node *plugin_start(bnd_handle *gift) {
    cached = bnd_new(Node, .name = "Cached");
    bnd_hold_callback(cache_trace, NULL);
    *gift = bnd_hold(bnd_new(Leaf, .name = "Held"));
    bnd_root_add(bnd_new(Leaf, .name = "Rooted"));
    return bnd_create(bnd_class_derive(BND_CLASS_OF(Gadget), "Gizmo"), NULL);
}
