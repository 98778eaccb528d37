#include "fixtures.h"

#include "objects/type.h"

#include <stdlib.h>

Test(class, casts_follow_inheritance) {
    Bag *bag = bnd_new(Bag);
    Node *node = bnd_new(Node);
    cr_assert(bnd_is(Node, bag) && bnd_is(bnd_object, bag) && !bnd_is(Bag, node));
    cr_assert(!bnd_is(Node, NULL) && !bnd_is(Witness, bag) && !bnd_is(Leaf, node));
    cr_assert(bnd_cast(Node, bag) == &bag->base && !bnd_cast(Bag, node) && !bnd_as(Bag, NULL));
    cr_assert(bnd_class_is_a(BND_CLASS_OF(Witness), BND_CLASS_OF(Node)));
    cr_assert(!bnd_class_is_a(BND_CLASS_OF(Node), BND_CLASS_OF(Bag)));
    cr_assert(bnd_class_parent(bnd_class_of(bag)) == BND_CLASS_OF(Node));
}

TestStops(class, a_checked_cast_names_both_classes, "class Node cannot be cast to Bag") {
    (void)bnd_as(Bag, bnd_new(Node));
}

Test(class, is_found_by_name_before_its_first_use) {
    cr_assert(bnd_class_find("Bag") == BND_CLASS_OF(Bag));
    cr_assert(bnd_class_size(BND_CLASS_OF(Bag)) == sizeof(Bag));
    assert_fails_with(ENOENT, bnd_class_find("Ba"));
    cr_assert(bnd_is(Bag, bnd_create(bnd_class_find("Bag"), NULL)));
    const bnd_field *field;
    for (size_t index = 0; (field = bnd_class_field(BND_CLASS_OF(Witness), index)); index++) {
        journal_add("%s:%zu ", field->name, field->offset);
    }
    cr_assert_str_eq(journal, "number:8 next:16 other:24 refusals:32 on_begin:40 ");
}

Test(class, fields_are_read_and_written_by_path) {
    Bag *bag = bnd_new(Bag);
    Node *node = bnd_new(Node);
    const char *text = "coins";
    int number = 0;
    size_t count = 0;
    cr_assert(bnd_field_get(bag, "hand.amount", &number, sizeof number) && number == 3);
    cr_assert(bnd_field_set(bag, "number", &number, sizeof number) && bag->base.number == 3);
    cr_assert(bnd_field_resize(bag, "slots", 2) && bnd_field_count(bag, "slots", &count));
    cr_assert(count == 2);
    cr_assert(bnd_field_set(bag, " slots[ 1 ].note\n", &text, sizeof(void *)));
    cr_assert(bnd_field_set(bag, "slots[1].item", &node, sizeof(void *)));
    cr_assert(bag->slots.items[1].item == node && bag->slots.items[1].note != text);
    cr_assert_str_eq(bag->slots.items[1].note, "coins");

    Leaf *leaf = bnd_new(Leaf);
    assert_fails_with(EINVAL, bnd_field_set(bag, "next", &leaf, sizeof(void *)));
    assert_fails_with(EINVAL, bnd_field_get(bag, "number", &count, sizeof count));
    assert_fails_with(EINVAL, bnd_field_get(bag, "numbers", &number, sizeof number));
    assert_fails_with(ERANGE, bnd_field_get(bag, "slots[2].amount", &number, sizeof number));
    const char *wrong[] = {"",          "numbe", "number.x", "number[0]", "slots.amount",
                           "slots[-1]", "hand."};
    for (size_t index = 0; index < sizeof wrong / sizeof *wrong; index++) {
        assert_fails_with(ENOENT, bnd_field_get(bag, wrong[index], &number, sizeof number));
    }
}

Test(class, a_derived_one_has_its_own_defaults_and_dies_when_unused) {
    bnd_class *big = bnd_class_derive(BND_CLASS_OF(Node), "BigNode");
    ((Node *)bnd_class_defaults(big))->number = 99;
    assert_fails_with(EEXIST, bnd_class_derive(BND_CLASS_OF(Leaf), "BigNode"));
    Node *node = bnd_create(bnd_class_derive(big, "BiggerNode"), NULL);
    cr_assert(node->number == 99 && bnd_new(Node)->number == 7 && bnd_is_a(node, big));
    bnd_root_add(node);
    bnd_collect();
    cr_assert(bnd_class_find("BigNode") == big && bnd_class_find("BiggerNode"));
    bnd_root_remove(node);
    bnd_collect();
    cr_assert(!bnd_class_find("BigNode") && !bnd_class_find("BiggerNode"));
}

Test(class, deriving_again_and_again_leaves_memory_level) {
    size_t early = 0;
    for (int round = 0; round < 20; round++) {
        for (int number = 0; number < 200; number++) {
            char name[32];
            snprintf(name, sizeof name, "Class%d", round * 200 + number);
            cr_assert(bnd_create(bnd_class_derive(BND_CLASS_OF(Bag), name), NULL));
        }
        bnd_collect();
        early = round == 1 ? bytes_in_use() : early;
    }
    cr_assert(bytes_in_use() <= early);
}

typedef struct {
    _Alignas(512) char bytes[512];
} Aligned;
typedef struct {
    _Alignas(128 * 1024) char bytes[128 * 1024];
} Huge;

BND_CLASS(Empty, bnd_object);
// NOLINTBEGIN(clang-analyzer-optin.performance.Padding)
BND_CLASS(Vectorized, bnd_object, BND_VALUE(Aligned, value), BND_ARRAY(BND_VALUE(Aligned, more)));
BND_CLASS(Giant, bnd_object, BND_VALUE(Huge, value), BND_FIXED(1000, BND_REF(Node, nodes)));
// NOLINTEND(clang-analyzer-optin.performance.Padding)
BND_CLASS(Tuple, bnd_object, BND_TAIL(BND_REF(Node, nodes)));
BND_DEFINE(Empty);
BND_DEFINE(Vectorized);
BND_DEFINE(Giant);
BND_DEFINE(Tuple);

Test(class, any_size_and_alignment_works) {
    for (int round = 0; round < 100; round++) {
        Vectorized *vector = bnd_new(Vectorized);
        cr_assert(bnd_new(Empty) && (uintptr_t)vector % 512 == 0);
        cr_assert(bnd_array_resize(vector, more, 1) && bnd_array_resize(vector, more, 9));
        cr_assert((uintptr_t)vector->more.items % 512 == 0);
    }
    Giant *giant = bnd_new(Giant);
    BND_SCOPE(giant);
    cr_assert((uintptr_t)giant % sizeof(Huge) == 0);
    bnd_set(giant, nodes[999], bnd_new(Node));
    bnd_collect();
    cr_assert(instance_count(BND_CLASS_OF(bnd_object)) == 2 && giant->nodes[999]->number == 7);
}

Test(class, a_tail_of_any_length_holds_references) {
    Bag *keeper = bnd_new(Bag);
    BND_SCOPE(keeper);
    for (size_t length = 1; length < 40000; length += length / 8 + 1) {
        Tuple *tuple = bnd_new(Tuple, .tail = length);
        cr_assert(tuple->nodes.count == length && !tuple->nodes.items[length - 1]);
        bnd_set(tuple, nodes.items[length - 1], bnd_new(Node));
        bnd_refs_push(keeper, things, bnd_new(Tuple, .from = tuple));
    }
    bnd_collect();
    cr_assert(instance_count(BND_CLASS_OF(Node)) == keeper->things.count + 1);
    cr_assert(instance_count(BND_CLASS_OF(Tuple)) == keeper->things.count);
    cr_assert(bnd_new(Tuple)->nodes.count == 0);
    assert_fails_with(ENOMEM, bnd_new(Tuple, .tail = SIZE_MAX / 4));
    assert_fails_with(EINVAL, bnd_new(Node, .tail = 1));
}

BND_CLASS(PastTheTail, Tuple, BND_VALUE(int, number));
BND_CLASS(Ouroboros, bnd_object, BND_SUBOBJECT(Ouroboros, tail));
BND_DEFINE(PastTheTail);
BND_DEFINE(Ouroboros);

TestStops(class, nothing_follows_a_tail, "field number comes after a tail") {
    bnd_new(PastTheTail);
}

TestStops(class, cannot_contain_itself, "class Ouroboros: its default object cannot be made") {
    bnd_new(Ouroboros);
}

Test(array, inserts_and_removes_in_order) {
    Bag *bag = bnd_new(Bag);
    for (int number = 0; number < 6; number++) {
        cr_assert(bnd_array_push(bag, numbers, number));
    }
    bnd_array_insert(bag, numbers, 1, 9);
    bnd_array_remove(bag, numbers, 0);
    bnd_array_remove_swap(bag, numbers, 1);
    bnd_array_remove_range(bag, numbers, 2, 2);
    bnd_array_insert_zeroed(bag, numbers, 1, 2);
    bnd_array_shrink(bag, numbers);
    cr_assert(bag->numbers.count == 5 && bag->numbers.capacity == 5);
    cr_assert_arr_eq(bag->numbers.items, ((int[]){9, 0, 0, 5, 4}), 5 * sizeof(int));
    assert_fails_with(ENOMEM, bnd_array_reserve(bag, numbers, SIZE_MAX / 2));
    assert_fails_with(ENOMEM, bnd_array_insert_zeroed(bag, numbers, 0, SIZE_MAX));
    cr_assert(bnd_array_reserve(bag, numbers, 100) && bag->numbers.items[4] == 4);
    bnd_array_clear(bag, numbers);
    cr_assert(bag->numbers.count == 0 && bag->numbers.capacity == 100);
}

Test(array, an_inserted_reference_keeps_its_object) {
    Bag *bag = bnd_new(Bag, .flags = BND_STANDALONE);
    bnd_refs_push(bag, things, bnd_new(Node));
    bnd_collect();
    cr_assert(bnd_refs_insert(bag, things, 0, bnd_new(Leaf)));
    cycle_step_through(BND_CYCLE_YOUNG, 100);
    cr_assert(bag->things.count == 2 && instance_count(BND_CLASS_OF(Leaf)) == 1);
    cr_assert_str_eq(bnd_class_name(bnd_class_of(bag->things.items[0])), "Leaf");
}

Test(array, nested_elements_own_their_buffers) {
    Bag *bag = bnd_new(Bag);
    BND_SCOPE(bag);
    bnd_collect();
    size_t before = gc_stats().bytes;
    bnd_array_resize(bag, slots, 3);
    bnd_set_string(bag, slots.items[2].note, "third");
    bnd_refs_push(bag, slots.items[2].spares, bnd_new(Node));
    bnd_array_remove(bag, slots, 0);
    bnd_collect();
    cr_assert_str_eq(bag->slots.items[1].note, "third");
    cr_assert(instance_count(BND_CLASS_OF(Node)) == 2);
    bnd_array_clear(bag, slots);
    bnd_array_shrink(bag, slots);
    bnd_collect();
    cr_assert(instance_count(BND_CLASS_OF(Node)) == 1 && gc_stats().bytes == before);
}

TestStops(array, checks_indices, "index 4 is out of range in Bag.numbers") {
    bnd_array_remove(bnd_new(Bag), numbers, 4);
}

TestStops(errors, free_refuses_an_object, "an object of class Bag") {
    bnd_free(bnd_new(Bag));
}

BND_CLASS(Slab, Node, BND_FIXED(1 << 20, BND_VALUE(long, cells)));
BND_DEFINE(Slab);

static bool type_table_has(const char *name) {
    bool found = false;
    for (uint32_t id = 1; id < types_limit(); id++) {
        found |= strcmp(type_name_at(id), name) == 0;
    }
    return found;
}

// Another thread may have found it there during the build.
Test(class, a_type_that_ran_out_of_memory_lasts_until_a_collection) {
    cr_assert(bnd_new(Node) && bnd_option_set("limit", "4M"));
    assert_fails_with(ENOMEM, bnd_defaults(Slab));
    cr_assert(type_table_has("Slab"));
    bnd_collect();
    cr_assert(!type_table_has("Slab"));
    cr_assert(bnd_option_set("limit", "64M") && bnd_new(Slab));
}
