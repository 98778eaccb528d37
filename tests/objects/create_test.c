#include "fixtures.h"

Test(defaults, edits_change_later_instances_and_are_never_shared) {
    Bag *early = bnd_new(Bag);
    cr_assert(early->base.number == 7 && early->hand.amount == 3 && early->cache == -1);
    Bag *defaults = bnd_defaults(Bag);
    cr_assert(bnd_flags(defaults) == (BND_DEFAULT_OBJECT | BND_PERMANENT) && !bnd_flags(early));
    bnd_set_string(defaults, label, "sack");
    bnd_array_push(defaults, numbers, 1);
    Bag *late = bnd_new(Bag);
    late->numbers.items[0] = 2;
    bnd_set_string(defaults, label, NULL);
    cr_assert_str_eq(early->label, "bag");
    cr_assert_str_eq(late->label, "sack");
    cr_assert(early->numbers.count == 0 && defaults->numbers.items[0] == 1);
}

Test(defaults, keep_what_they_refer_to_alive) {
    bnd_new(Node);
    bnd_collect();
    bnd_set(bnd_defaults(Node), next, witness_new(1));
    cycle_step_through(BND_CYCLE_YOUNG, 0);
    bnd_collect();
    cr_assert(bnd_new(Node)->next->number == 1 && !*journal);
}

BND_CLASS(Device, bnd_object, BND_VALUE(int, before, 1), BND_NATIVE(int, descriptor),
          BND_VALUE(int, after, 2), BND_STRING(name), BND_NATIVE(Node *, hidden));
BND_CLASS(Printer, Device, BND_VALUE(bool, jammed));

static bool device_refuses;

static void device_construct(Device *device) {
    static int descriptors = 100;
    journal_add("construct(%d) ", device->before);
    device->descriptor = descriptors++;
    device->after = 20;
    bnd_set_string(device, name, "from the constructor");
    if (device_refuses) {
        bnd_kill(device);
    }
}

static bool device_copy(Device *device, const Device *from) {
    device->hidden = from->hidden;
    return true;
}

static void device_start(Device *device) {
    journal_add("start(%d) ", device->after);
}

static void device_trace(Device *device, bnd_tracer *tracer) {
    bnd_trace(tracer, device->hidden);
}

static void device_close(Device *device) {
    journal_add("close(%d) ", device->descriptor);
}

static void printer_defaults(Printer *printer) {
    printer->base.after = 30;
}

static void printer_start(Printer *printer) {
    journal_add("printer_start(%d) ", printer->jammed);
}

static void printer_stop(Printer *printer) {
    journal_add("printer_stop(%d) ", printer->jammed);
}

BND_DEFINE(Device, .construct = device_construct, .copy = device_copy, .post_init = device_start,
           .trace = device_trace, .finish_destroy = device_close);
BND_DEFINE(Printer, .defaults = printer_defaults, .post_init = printer_start,
           .finish_destroy = printer_stop);

Test(create, hooks_chain_and_natives_keep_what_the_constructor_set) {
    bnd_set_string(bnd_defaults(Printer), base.name, "laser");
    cr_assert_str_eq(journal, "construct(1) construct(0) ");
    *journal = '\0';
    Printer *printer = bnd_new(Printer);
    cr_assert(printer->base.descriptor == 102 && printer->base.before == 1);
    cr_assert_str_eq(printer->base.name, "laser");
    bnd_collect();
    cr_assert_str_eq(journal,
                     "construct(0) start(30) printer_start(0) printer_stop(0) close(102) ");
    *journal = '\0';
    bnd_shutdown(NULL, BND_TEXT);
    cr_assert_str_eq(journal, "close(100) close(101) ");
}

Test(create, a_constructor_can_refuse) {
    device_refuses = true;
    assert_fails_with(ECANCELED, bnd_new(Printer));
    device_refuses = false;
    cr_assert(bnd_new(Printer));
    bnd_collect();
    device_refuses = true;
    *journal = '\0';
    assert_fails_with(ECANCELED, bnd_new(Printer));
    assert_fails_with(ECANCELED, bnd_new(Printer, .name = "Named"));
    cr_assert(instance_count(BND_CLASS_OF(Printer)) == 0 && !bnd_find(NULL, "Named"));
    bnd_collect();
    cr_assert_str_eq(journal, "construct(0) construct(0) close(104) close(105) ");
}

Test(prefab, copies_what_it_contains_and_shares_the_rest) {
    Node *shared = bnd_new(Node);
    Bag *prefab = bnd_new(Bag);
    Node *inner = bnd_new(Node, .outer = prefab, .name = "Inner");
    Device *deep = bnd_new(Device, .outer = inner, .name = "Deep");
    Node *scratch = bnd_new(Node, .outer = prefab, .name = "Scratch", .flags = BND_TRANSIENT);
    for (int number = 0; number < 20; number++) {
        bnd_refs_push(prefab, things, bnd_new(Leaf, .outer = prefab));
    }
    bnd_set(prefab, pair[0], inner);
    bnd_set(prefab, pair[1], scratch);
    bnd_set(inner, next, prefab);
    bnd_set(inner, other, shared);
    bnd_set(deep, hidden, inner);
    prefab->seen = bnd_weak_of(inner);
    prefab->cache = 5;
    bnd_flags_set(prefab, BND_ARCHETYPE);

    Bag *copy = bnd_cast(Bag, bnd_new(Node, .from = prefab, .name = "Copy"));
    Node *copied = bnd_find(NULL, "Copy/Inner");
    cr_assert(copied && copied != inner && copy->pair[0] == copied && !copy->pair[1]);
    cr_assert(copied->next == &copy->base && copied->other == shared);
    cr_assert(bnd_as(Device, bnd_find(copied, "Deep"))->hidden == copied);
    cr_assert(bnd_weak_get(copy->seen) == copied && copy->cache == -1);
    cr_assert(!bnd_find(copy, "Scratch") && bnd_outer(copy->things.items[19]) == copy);
    cr_assert(instance_count(BND_CLASS_OF(Leaf)) == 20 && !bnd_flags(copy));
    assert_fails_with(EINVAL, bnd_new(Leaf, .from = prefab));
}

BND_CLASS(Engine, bnd_object, BND_VALUE(int, power, 10), BND_VALUE(int, weight, 1),
          BND_SUBOBJECT(Node, spark), BND_REF(Car, car));
BND_CLASS(Turbine, Engine);
BND_CLASS(Car, bnd_object, BND_SUBOBJECT(Engine, engine), BND_SUBOBJECT(Bag, trunk));
BND_CLASS(Racer, Car);

static void turbine_defaults(Turbine *turbine) {
    turbine->base.power = 500;
}

static void car_defaults(Car *car) {
    car->engine->weight = 200;
    bnd_set(car->engine, car, car);
    bnd_refs_push(car->trunk, things, car->engine);
}

static void racer_defaults(Racer *racer) {
    bnd_subobject_replace(racer, base.engine, Turbine);
}

BND_DEFINE(Engine);
BND_DEFINE(Turbine, .defaults = turbine_defaults);
BND_DEFINE(Car, .defaults = car_defaults);
BND_DEFINE(Racer, .defaults = racer_defaults);

static void car_check(Car *car, int power) {
    cr_assert(car->engine->power == power && car->engine->weight == 200);
    cr_assert(car->engine->car == car && car->trunk->things.items[0] == &car->engine->base);
    cr_assert(bnd_outer(car->engine) == car && bnd_find(car, "engine/spark") == car->engine->spark);
    cr_assert(bnd_flags(car->engine) == BND_DEFAULT_SUBOBJECT);
}

Test(subobjects, are_copied_for_each_instance_and_can_change_class) {
    Car *car = bnd_new(Car);
    Racer *racer = bnd_new(Racer);
    BND_SCOPE(car, racer);
    bnd_collect();
    car_check(car, 10);
    car_check(&racer->base, 500);
    car_check(&bnd_new(Racer)->base, 500);
    car_check(bnd_new(Car, .from = car), 10);
    cr_assert(bnd_is(Turbine, racer->base.engine) && !bnd_is(Turbine, car->engine));
    cr_assert(instance_count(BND_CLASS_OF(Engine)) == 4);
}

Test(names, make_paths_and_cannot_clash) {
    Node *world = bnd_new(Node, .name = "World");
    Node *unnamed = bnd_new(Node, .outer = world);
    Leaf *leaf = bnd_new(Leaf, .outer = unnamed, .name = "World");
    cr_assert(bnd_name(leaf) == bnd_name(world) && !bnd_name(unnamed));
    char path[64];
    char expected[64];
    snprintf(expected, sizeof expected, "World/Node#%zu/World", bnd_index(unnamed));
    cr_assert(bnd_path(leaf, path, sizeof path) == strlen(expected));
    cr_assert_str_eq(path, expected);
    cr_assert(bnd_find(NULL, path) == leaf && bnd_find(NULL, "/World/") == world);
    cr_assert(bnd_path(leaf, path, 4) == strlen(expected));
    cr_assert_str_eq(path, "Wor");

    assert_fails_with(ENOENT, bnd_find(NULL, "World/World"));
    assert_fails_with(EEXIST, bnd_new(Leaf, .name = "World"));
    assert_fails_with(EINVAL, bnd_new(Leaf, .name = "a/b"));
    assert_fails_with(EINVAL, bnd_new(Leaf, .name = ""));
    assert_fails_with(ELOOP, bnd_rename(world, leaf, "World"));
    assert_fails_with(EEXIST, bnd_rename(leaf, NULL, "World"));
    cr_assert(bnd_rename(leaf, world, "Leaf") && bnd_find(NULL, "World/Leaf") == leaf);
    cr_assert(bnd_next_inner(world, NULL) == unnamed && bnd_next_inner(world, unnamed) == leaf);
    cr_assert(!bnd_next_inner(world, leaf) && !bnd_next_inner(unnamed, NULL));
    bnd_kill(world);
    cr_assert(!bnd_find(NULL, "World") && bnd_new(Leaf, .name = "World"));
    assert_fails_with(ECANCELED, bnd_new(Leaf, .outer = world));
}

Test(names, many_come_and_go) {
    Bag *bag = bnd_new(Bag);
    BND_SCOPE(bag);
    char name[16];
    for (int number = 0; number < 5000; number++) {
        snprintf(name, sizeof name, "n%d", number);
        Leaf *leaf = bnd_new(Leaf, .outer = bag, .name = name);
        bnd_refs_push(bag, things, number % 3 ? NULL : leaf);
    }
    bnd_collect();
    for (size_t number = 0; number < 5000; number++) {
        snprintf(name, sizeof name, "n%zu", number);
        cr_assert(bnd_find(bag, name) == bag->things.items[number]);
    }
}

Test(outer, is_kept_alive_by_what_it_contains_and_not_the_reverse) {
    Leaf *leaf = bnd_new(Leaf);
    BND_SCOPE(leaf);
    bnd_collect();
    Witness *outer = witness_new(1);
    bnd_rename(leaf, outer, NULL);
    bnd_rename(witness_new(2), outer, NULL);
    cycle_step_through(BND_CYCLE_YOUNG, 0);
    bnd_collect();
    cr_assert_str_eq(journal, "B2 F2 ");
}

Test(object_array, indices_work_both_ways_and_iteration_follows_subclasses) {
    enum { MANY = 50000 }; // enough for the class to get chunks of its own
    for (Node *node = list_new(MANY); node; node = node->next) {
        if (bnd_at(bnd_index(node)) != node) {
            cr_assert_fail();
        }
    }
    size_t index = bnd_index(bnd_new(Bag, .flags = BND_USER_FLAG(7)));
    cr_assert(bnd_flags(bnd_at(index)) == BND_USER_FLAG(7));
    bnd_new(Leaf);
    bnd_new(Node, .flags = BND_ARCHETYPE);
    cr_assert(instance_count(BND_CLASS_OF(Node)) == MANY + 1);
    cr_assert(instance_count(BND_CLASS_OF(Bag)) == 1 && !instance_count(BND_CLASS_OF(Witness)));
    cr_assert(instance_count(BND_CLASS_OF(bnd_object)) == MANY + 2);
    bnd_collect();
    cr_assert(!bnd_at(index) && !bnd_at(SIZE_MAX));
}

Test(weak, never_resolves_to_another_object) {
    bnd_weak stale[50];
    for (size_t round = 0; round < 50; round++) {
        Node *node = bnd_new(Node);
        stale[round] = bnd_weak_of(node);
        cr_assert(bnd_weak_of(node).id == stale[round].id && bnd_weak_get(stale[round]) == node);
        for (size_t earlier = 0; earlier < round; earlier++) {
            cr_assert(!bnd_weak_get(stale[earlier]) && !bnd_weak_pin(stale[earlier]).id);
        }
        round % 7 ? bnd_collect() : (void)bnd_shutdown(NULL, BND_TEXT);
    }
    cr_assert(!bnd_weak_get(bnd_weak_of(NULL)) && !bnd_weak_get((bnd_weak){UINT64_MAX}));
}

// Each round leaves a little less room, so that the failure comes at a different allocation.
Test(out_of_memory, leaves_no_half_made_object_and_collection_still_works) {
    Bag *keeper = bnd_new(Bag);
    BND_SCOPE(keeper);
    bnd_array_reserve(keeper, things, 100000);
    bnd_set_string(bnd_defaults(Car)->trunk, label, "a string to copy");
    for (size_t round = 0; round < 8; round++) {
        char limit[32];
        snprintf(limit, sizeof limit, "%zuK", 4096 - 40 * round);
        cr_assert(bnd_option_set("limit", limit));
        for (Car *car; (car = bnd_new(Car));) {
            bnd_refs_push(keeper, things, car);
        }
        cr_assert(errno == ENOMEM && keeper->things.count > 100);
        size_t cars = keeper->things.count;
        cr_assert(instance_count(BND_CLASS_OF(Engine)) == cars);
        while (bnd_malloc(4096)) { // so that the collector has no memory either
        }
        bnd_collect();
        cr_assert(instance_count(BND_CLASS_OF(bnd_object)) == 4 * cars + 1);
        bnd_array_clear(keeper, things);
        bnd_collect();
        cr_assert(instance_count(BND_CLASS_OF(bnd_object)) == 1);
    }
}

typedef struct {
    Node *node;
} Tagged;

BND_STRUCT(Cell, BND_TRANSIENT(BND_VALUE(int, cache, -1)));
BND_CLASS(Frame, Node, BND_VALUE(Tagged, tagged), BND_FIXED(100, BND_NESTED(Cell, cells)));

static void frame_trace(Frame *frame, bnd_tracer *tracer) {
    bnd_trace(tracer, frame->tagged.node);
}

BND_DEFINE(Frame, .trace = frame_trace);

Test(prefab, treats_traced_values_long_arrays_and_default_parts_like_the_rest) {
    Frame *prefab = bnd_new(Frame, .flags = BND_ARCHETYPE);
    prefab->tagged.node = bnd_new(Node);
    prefab->cells[99].cache = 5;
    bnd_rename(prefab->tagged.node, prefab, "Part");
    bnd_set(prefab, base.next, bnd_defaults(Engine)->spark);
    cr_assert(bnd_flags(prefab->tagged.node) == BND_ARCHETYPE);
    Frame *copy = bnd_new(Frame, .from = prefab);
    cr_assert(copy->tagged.node == bnd_find(copy, "Part") && copy->cells[99].cache == -1);
    cr_assert(copy->base.next == bnd_defaults(Engine)->spark);
}
