// Ownership pointers: whatever fails, each value that was born dies exactly once.
#include "scenario.h"

#include <binned/ownership.h>

static int alive;

typedef struct Value {
    int number;
} Value;

static void value_end(Value *value) {
    CHECK(value->number > 0);
    alive--;
}

static void value_delete(Value *value) {
    value_end(value);
    bnd_free(value);
}

BND_SHARED_TYPE(Value, value_end);
BND_UNIQUE_TYPE(Owner, Value, value_delete);

typedef struct Mesh {
    BND_COUNTED;
    Value value;
} Mesh;

static void mesh_end(Mesh *mesh) {
    value_end(&mesh->value);
}

BND_COUNTED_TYPE(Mesh, .destroy = mesh_end);

static Value_shared adopted(void) {
    Owner owner = bnd_unique_make(Owner, .number = ++alive);
    return owner.ptr ? bnd_shared_adopt(Value, bnd_unique_take(Owner, &owner), value_delete)
                     : (Value_shared){0};
}

static void owners_use(void) {
    Value_shared made;
    Value_shared taken;
    INSIST((made = bnd_shared_make(Value, .number = ++alive)).ptr);
    INSIST((taken = adopted()).ptr);
    CHECK(alive == 2);
    Mesh *meshes[40];
    uint64_t ids[COUNT(meshes)];
    for (size_t index = 0; index < COUNT(meshes); index++) {
        INSIST(meshes[index] = bnd_counted_make(Mesh, .value = {++alive}));
        INSIST(ids[index] = bnd_counted_id(meshes[index]));
    }
    for (size_t index = 0; index < COUNT(meshes); index++) {
        CHECK(bnd_counted_pin(Mesh, ids[index]) == meshes[index]);
        bnd_counted_release(meshes[index]);
        bnd_counted_release(meshes[index]);
        CHECK(!bnd_counted_pin(Mesh, ids[index]));
    }
    bnd_shared_release(&made);
    bnd_shared_release(&taken);
    CHECK(alive == 0);
}

SCENARIO(owners) {
    allocations_fail_too();
    owners_use();
}

SCENARIO(listed_owners) {
    allocations_fail_too();
    CHECK(bnd_option_set("list_alive", "on"));
    owners_use();
}
