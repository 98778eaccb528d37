// Roots, destruction and killing, with whole collections.
#include "tests/objects/fixtures.h"

#include <setjmp.h>

Test(collect, a_list_of_ten_million_needs_no_recursion_and_gives_its_pools_back) {
    size_t before = bytes_in_use();
    Node *head = list_new(10000000);
    BND_SCOPE(head);
    cr_assert(bytes_in_use() - before >= 10000000 * sizeof(Node));
    bnd_collect();
    cr_assert(gc_stats().objects_freed == 0);
    head = NULL;
    bnd_collect();
    cr_assert(gc_stats().objects_freed == 10000000 && bytes_in_use() - before < 1 << 20);
}

Test(collect, sparse_pools_give_their_free_pages_back) {
    Bag *keeper = bnd_new(Bag);
    BND_SCOPE(keeper);
    for (Node *node = list_new(1000000); node; node = node->next) {
        if (node->number % 2000 == 0) {
            bnd_refs_push(keeper, things, bnd_new(Leaf, .outer = node));
        }
    }
    BND_EACH(Node, node) {
        bnd_set(node, next, NULL);
    }
    size_t before = bytes_in_use();
    bnd_collect();
    cr_assert(bytes_in_use() < before / 5);
    list_new(1000000);
    cr_assert(((Node *)bnd_outer(keeper->things.items[499]))->number == 499 * 2000);
}

BND_CLASS(Service, Witness);
BND_DEFINE(Service, .rooted = true);

static void slot_report(void *slot, bnd_tracer *tracer) {
    bnd_trace(tracer, *(Witness **)slot);
}

Test(roots, each_kind_holds_until_it_is_released) {
    Witness *added = witness_new(1);
    Witness *standalone = witness_new(2);
    Witness *reported = witness_new(3);
    Service *service = bnd_new(Service);
    bnd_root_add(added);
    bnd_flags_set(standalone, BND_STANDALONE);
    bnd_handle callback = bnd_hold_callback(slot_report, &reported);
    bnd_handle handle = bnd_retain(bnd_hold(witness_new(4)));
    {
        Witness *local = witness_new(5);
        BND_SCOPE(local);
        bnd_release(handle);
        cycle_step_through(BND_CYCLE_YOUNG, 0);
        bnd_collect();
        cr_assert_str_empty(journal);
    }
    bnd_collect();
    bnd_release(handle);
    bnd_collect();
    bnd_release(callback);
    bnd_collect();
    bnd_flags_clear(standalone, BND_STANDALONE);
    bnd_collect();
    bnd_root_remove(added);
    bnd_collect();
    bnd_root_remove(service);
    bnd_collect();
    cr_assert_str_eq(journal, "B5 F5 B4 F4 B3 F3 B2 F2 B1 F1 B7 F7 ");
}

static void scope_abandon(jmp_buf *target, void *mark) {
    Witness *local = witness_new(1);
    BND_SCOPE(local);
    bnd_scope_unwind(mark);
    longjmp(*target, 1);
}

Test(roots, scopes_can_be_left_by_longjmp) {
    jmp_buf target;
    void *volatile mark = bnd_scope_mark();
    if (!setjmp(target)) {
        scope_abandon(&target, mark);
    }
    bnd_collect();
    cr_assert_str_eq(journal, "B1 F1 ");
}

Test(roots, the_permanent_set_is_skipped_but_keeps_its_targets_alive) {
    bnd_permanent_begin();
    Node *head = list_new(10000);
    bnd_permanent_end();
    bnd_collect();
    bnd_set(head->next, other, witness_new(1));
    uint64_t marked_before = gc_stats().objects_marked;
    bnd_collect();
    bnd_collect();
    cr_assert(gc_stats().objects_marked - marked_before < 200 && !*journal);
    bnd_set(head->next, other, NULL);
    bnd_collect();
    cr_assert(instance_count(BND_CLASS_OF(Node)) == 10000 && bnd_flags(head) == BND_PERMANENT);
    cr_assert_str_eq(journal, "B1 F1 ");
}

static void neighbour_read(Witness *witness) {
    journal_add("(%d) ", witness->base.next->number);
    bnd_root_add(bnd_new(Leaf, .name = witness->base.number == 1 ? "Heir" : NULL));
    cr_assert(!bnd_alive(witness) && bnd_flags(witness) == BND_BEGIN_DESTROYED);
}

Test(destroy, every_begin_hook_runs_first_and_may_allocate) {
    Witness *first = witness_new(1);
    Witness *second = witness_new(2);
    bnd_set(first, base.next, second);
    bnd_set(second, base.next, first);
    first->on_begin = second->on_begin = neighbour_read;
    bnd_collect();
    cr_assert_str_eq(journal, "B1 (2) B2 (1) F1 F2 ");
    bnd_collect();
    cr_assert(bnd_find(NULL, "Heir") && instance_count(BND_CLASS_OF(Leaf)) == 2);
}

Test(destroy, an_object_that_is_not_ready_is_asked_once_a_step) {
    Witness *slow = bnd_create(bnd_class_derive(BND_CLASS_OF(Witness), "Slow"), NULL);
    bnd_weak weak = bnd_weak_of(slow);
    slow->refusals = 3;
    bnd_set(slow, base.next, witness_new(1));
    bnd_collect();
    cr_assert(slow->refusals == 2 && !slow->base.next && gc_stats().waiting_objects == 1);
    cr_assert(!bnd_weak_get(weak) && instance_count(BND_CLASS_OF(Witness)) == 0);
    bnd_collect();
    bnd_step(1000);
    cr_assert(slow->refusals == 0);
    cr_assert_str_eq(journal, "B7 B1 F1 ");
    bnd_step(1000);
    cr_assert_str_eq(journal, "B7 B1 F1 F7 ");
    cr_assert(gc_stats().waiting_objects == 0);
}

static Node *survivor;

static void resurrect_by_store(Witness *witness) {
    bnd_set(survivor, next, witness);
}

static void resurrect_by_root(Witness *witness) {
    bnd_root_add(witness);
}

static void collect_again(Witness *witness) {
    (void)witness;
    bnd_collect();
}

static void die_with(void (*on_begin)(Witness *witness)) {
    survivor = bnd_new(Node, .flags = BND_STANDALONE);
    witness_new(1)->on_begin = on_begin;
    bnd_collect();
}

TestStops(errors, a_hook_cannot_store_the_dead, "dead object of class Witness was stored") {
    die_with(resurrect_by_store);
}

TestStops(errors, a_hook_cannot_root_the_dead, "cannot keep a dead object of class Witness") {
    die_with(resurrect_by_root);
}

TestStops(errors, a_hook_cannot_collect, "bnd_collect: called from a hook") {
    die_with(collect_again);
}

TestStops(errors, rooting_a_collected_object,
          "bnd_root_add uses a stale pointer to a dead object of class Node") {
    Node *node = bnd_new(Node);
    bnd_collect();
    bnd_root_add(node);
}

TestStops(errors, releasing_twice, "handle to an object of class Bag has already been released") {
    bnd_handle handle = bnd_hold(bnd_new(Bag));
    bnd_release(handle);
    bnd_hold(bnd_new(Node));
    bnd_release(handle);
}

TestStops(errors, collecting_inside_a_guard, "bnd_step: called inside this thread's own guard") {
    BND_GUARD();
    bnd_step(1);
}

Test(kill, fails_handles_at_once_and_clears_every_reference) {
    Bag *bag = bnd_new(Bag);
    Witness *victim = witness_new(1);
    Witness *inner = witness_new(2);
    BND_SCOPE(bag, victim);
    bnd_rename(inner, victim, "Inner");
    bnd_root_add(inner);
    bnd_set(bag, hand.item, victim);
    bnd_refs_push(bag, things, inner);
    bnd_handle handle = bnd_hold(victim);
    bnd_weak weak = bnd_weak_of(inner);
    bnd_collect();
    bnd_kill(victim);
    cr_assert(!bnd_weak_get(weak) && !bnd_handle_get(handle) && bnd_flags(inner) & BND_GARBAGE);
    cr_assert(bag->hand.item->number == 1 && !*journal);
    for (int frame = 0; frame < 100000 && strlen(journal) < 12; frame++) {
        bnd_step(100); // nothing is allocated, yet a cycle comes
    }
    cr_assert_str_eq(journal, "B1 B2 F1 F2 ");
    cr_assert(!bag->hand.item && !bag->things.items[0] && !victim);
    bnd_release(handle);
}

static bnd_table *watched_table;

static void table_count_note(Witness *witness) {
    (void)witness;
    journal_add("(%zu) ", bnd_table_count(watched_table));
}

Test(table, weak_keys_keep_values_alive_but_not_the_reverse) {
    watched_table = bnd_table_new(BND_WEAK_KEYS);
    Leaf *first = bnd_new(Leaf);
    BND_SCOPE(watched_table, first);
    void *key = first;
    for (int link = 0; link < 5000; link++) {
        Node *value = bnd_new(Node);
        bnd_set(value, next, bnd_cast(Node, key));
        cr_assert(bnd_table_put(watched_table, key, value));
        key = value;
    }
    Witness *last = witness_new(1);
    last->on_begin = table_count_note;
    bnd_table_put(watched_table, key, last);
    bnd_collect();
    cr_assert(bnd_table_count(watched_table) == 5001 && bnd_table_get(watched_table, key) == last);
    first = NULL;
    bnd_collect();
    cr_assert_str_eq(journal, "B1 (0) F1 ");
}

Test(table, weak_values_keep_their_keys_while_they_live) {
    bnd_table *table = bnd_table_new(BND_WEAK_VALUES);
    Node *value = bnd_new(Node);
    BND_SCOPE(table, value);
    bnd_table_put(table, witness_new(1), value);
    bnd_table_put_text(table, "kept", value);
    bnd_table_put_text(table, "lost", bnd_new(Node));
    bnd_table_put_text(table, "removed", value);
    bnd_collect();
    size_t listed = 0;
    for (bnd_table_entry entry = {0}; bnd_table_next(table, &entry); listed++) {
        if (entry.text && strcmp(entry.text, "removed") == 0) {
            bnd_table_put_text(table, "removed", NULL);
        }
    }
    cr_assert(listed == 3 && bnd_table_count(table) == 2 && !*journal);
    cr_assert(bnd_table_get_text(table, "kept") == value && !bnd_table_get_text(table, "lost"));
    bnd_kill(value);
    cr_assert(!bnd_table_get_text(table, "kept"));
    bnd_collect();
    cr_assert_str_eq(journal, "B1 F1 ");
}

Test(cluster, lives_and_dies_as_one_without_being_scanned) {
    Node *level = bnd_new(Node);
    Node *member = NULL;
    for (int number = 0; number < 10000; number++) {
        member = bnd_new(Node, .outer = level);
    }
    BND_SCOPE(level);
    bnd_set(member, next, witness_new(1));
    cr_assert(bnd_cluster_create(level) && bnd_flags(member) == BND_CLUSTERED);
    bnd_collect();
    cr_assert(gc_stats().objects_marked < 10 && gc_stats().clusters == 1);
    cr_assert(instance_count(BND_CLASS_OF(Node)) == 10002);
    level = NULL;
    bnd_collect();
    cr_assert(instance_count(BND_CLASS_OF(Node)) == 0 && gc_stats().clusters == 0);
}
