#include "gc/verify.h"

#include "gc/quarantine.h"
#include "objects/object.h"
#include "objects/reflect.h"

struct checker {
    bnd_tracer tracer;
    bnd_object *holder;
};

void verify_update(void) {
    bool wanted = bnd_private_option("verify");
    if (wanted == heap.verify) {
        return;
    }
    heap.verify = wanted;
    for (struct mutator *thread = world_first_thread(); thread; thread = thread->next) {
        mutator_inline_update(thread);
    }
    if (!wanted) {
        quarantine_empty();
    }
}

static void checker_visit(bnd_tracer *tracer, bnd_object **slot) {
    const bnd_object *holder = container_of(tracer, struct checker, tracer)->holder;
    if (!*slot) {
        return;
    }
    object_check_exists(*slot, type_name_of(holder));
    if (object_is_unreached(*slot)) {
        char path[256];
        bool declared = field_path_write(holder, slot, path, sizeof path);
        bnd_private_fail(
            "missed barrier: %s%s%s refers to an object of class %s that the collector "
            "was not told of; store it with bnd_set, or call bnd_barrier",
            type_name_of(holder), declared ? "." : "'s trace hook", declared ? path : "",
            type_name_of(*slot));
    }
}

// This is a second marking that needs no stack: if no survivor refers to an unreached object, then
// no path from a root leads to one.
void verify_marks(void) {
    struct checker checker = {{checker_visit}, NULL};
    struct chunk *chunk;
    FOR_EACH_CHUNK(chunk, SET_ALL) {
        for (size_t word = 0; word < chunk->word_count; word++) {
            uint64_t bits = chunk_objects(chunk, word) & ~chunk_unreached(chunk, word);
            for (; bits; bits &= bits - 1) {
                checker.holder = chunk_object(chunk, word, bits_lowest(bits));
                object_visit(checker.holder, &checker.tracer);
            }
        }
    }
}
