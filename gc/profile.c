// The objects by class, for the allocator's memory report.
#include "gc/census.h"
#include "objects/mutator.h"
#include "objects/object.h"

// A report is most wanted when memory has run out, so the classes are counted a batch at a time in
// static memory.
enum { BATCH = 4096 };

// Under LOCK_WORLD. All zero between reports.
static struct sum {
    size_t count;
    size_t bytes;
} sums[BATCH];

static void sums_add(bnd_object *object, void *first_id) {
    uint32_t index = object->bnd_header.class_id - *(uint32_t *)first_id;
    if (index < BATCH && !object_has(object, BND_DEFAULT_OBJECT)) {
        sums[index].count++;
        sums[index].bytes += chunk_of(object)->slot_size;
    }
}

// Garbage counts until it is swept, since it holds its memory until then.
static void classes_list(void (*list)(const char *class_name, size_t count, size_t bytes)) {
    if (!world_hold_off()) {
        return;
    }
    for (uint32_t first_id = 0; first_id < types_limit(); first_id += BATCH) {
        objects_visit(sums_add, &first_id);
        for (uint32_t index = 0; index < BATCH; index++) {
            if (sums[index].count) {
                list(type_name_at(first_id + index), sums[index].count, sums[index].bytes);
                sums[index] = (struct sum){0};
            }
        }
    }
    lock_drop(LOCK_WORLD);
}

// A static link takes this file with the rest, since the layer's objects are joined into one.
__attribute__((constructor)) static void profile_enlist(void) {
    bnd_private_set_class_lister(classes_list);
}
