// The objects by class, for the allocator's memory report.
#include "gc/census.h"
#include "objects/mutator.h"
#include "objects/object.h"

#include <sys/mman.h>

struct class_sums {
    size_t limit; // classes may come into use during the count
    struct {
        size_t count;
        size_t bytes;
    } of[];
};

static void sums_add(bnd_object *object, void *context) {
    struct class_sums *sums = context;
    uint32_t id = object->bnd_header.class_id;
    if (id < sums->limit && !object_has(object, BND_DEFAULT_OBJECT)) {
        sums->of[id].count++;
        sums->of[id].bytes += chunk_of(object)->slot_size;
    }
}

// Garbage counts until it is swept, since it holds its memory until then.
static void classes_list(void (*list)(const char *class_name, size_t count, size_t bytes)) {
    if (!world_hold_off()) {
        return;
    }
    size_t limit = types_limit();
    struct class_sums *sums;
    size_t size = sizeof *sums + limit * sizeof *sums->of;
    sums = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (sums != MAP_FAILED) {
        sums->limit = limit;
        objects_visit(sums_add, sums);
        for (uint32_t id = 0; id < limit; id++) {
            if (sums->of[id].count) {
                list(type_name_at(id), sums->of[id].count, sums->of[id].bytes);
            }
        }
        munmap(sums, size);
    }
    lock_drop(LOCK_WORLD);
}

// A static link takes this file with the rest, since the layer's objects are joined into one.
__attribute__((constructor)) static void profile_enlist(void) {
    bnd_private_set_class_lister(classes_list);
}
