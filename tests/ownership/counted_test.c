#include "tests/arena/support.h"

#include <binned/ownership.h>

enum { STEPS = 20000, WINDOW = 400 };

typedef struct Thing {
    BND_COUNTED;
    size_t serial;
} Thing;

static struct {
    Thing *thing;
    uint64_t id;
    uint32_t references;
    int deaths;
} model[STEPS];

static void thing_ready(Thing *thing);
static void thing_destroy(Thing *thing);
BND_COUNTED_TYPE(Thing, .post_init = thing_ready, .destroy = thing_destroy);

static void thing_ready(Thing *thing) {
    model[thing->serial].references = bnd_counted_count(thing);
    model[thing->serial].id = thing->serial % 2 ? bnd_counted_id(thing) : 0;
}

static void thing_destroy(Thing *thing) {
    model[thing->serial].deaths++;
    cr_assert(!bnd_counted_id(thing) && !bnd_counted_pin(Thing, model[thing->serial].id));
}

static void model_step(size_t serial, uint64_t choice) {
    __auto_type entry = &model[serial];
    Thing *thing = entry->references ? entry->thing : NULL;
    if (choice == 0) {
        entry->references += bnd_counted_retain(thing) != NULL;
    } else if (choice == 1) {
        Thing *pinned = bnd_counted_pin(Thing, entry->id);
        cr_assert_eq(pinned, entry->id ? thing : NULL);
        entry->references += pinned != NULL;
    } else if (choice == 2 && thing) {
        uint64_t id = bnd_counted_id(thing);
        cr_assert(id && (!entry->id || id == entry->id));
        entry->id = id;
    } else {
        bnd_counted_release(thing);
        entry->references -= thing != NULL;
    }
    cr_assert(entry->deaths == !entry->references &&
              (entry->deaths || bnd_counted_count(thing) == entry->references));
}

Test(counted, follows_a_model) {
    uint64_t random = 1;
    for (size_t serial = 0; serial < STEPS; serial++) {
        model[serial].thing = bnd_counted_make(Thing, .serial = serial);
        for (int turn = 0; turn < 4; turn++) {
            size_t age = random_below(&random, serial < WINDOW ? serial + 1 : WINDOW);
            model_step(serial - age, random_below(&random, 6));
        }
    }
}

typedef struct Big {
    BND_COUNTED;
    _Alignas(32) char bytes[4000];
} Big;
BND_COUNTED_TYPE(Big);

Test(counted, an_id_holds_no_memory_and_never_returns) {
    uint64_t first = 0;
    for (int turn = 0; turn < 10000; turn++) {
        BND_SCOPED(Big) *big = bnd_counted_make(Big);
        uint64_t id = bnd_counted_id(big);
        cr_assert(id != first && !bnd_counted_pin(Big, first) && (uintptr_t)big % 32 == 0);
        first = first ? first : id;
    }
    cr_assert_lt(heap_in_use(), sizeof(Big));
}

Test(counted, a_pin_refuses_other_types_and_made_up_ids) {
    BND_SCOPED(Big) *big = bnd_counted_make(Big);
    uint64_t id = bnd_counted_id(big);
    cr_assert_null(bnd_counted_pin(Thing, id));
    for (int bit = 0; bit < 64; bit++) {
        cr_assert_null(bnd_counted_pin(Big, id ^ UINT64_C(1) << bit));
    }
    cr_assert(!bnd_counted_pin(Big, 0) && !bnd_counted_pin(Big, UINT64_MAX));
}
