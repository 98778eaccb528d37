// The shortcuts for big heaps and busy classes, which must change nothing that a program can see.
#include "tests/objects/fixtures.h"
#include "tools/bench/random.h"

#include <stdlib.h>
#include <unistd.h>

enum { MIB = 1 << 20, LESSON = 40000 };

BND_CLASS(Note, Node, BND_STRING(text, "blank"), BND_ARRAY(BND_VALUE(int, numbers)));
BND_CLASS(Gossip, Note);

static void gossip_finish(Gossip *gossip) {
    Note *other = (Note *)gossip->base.base.next;
    bnd_set_string(other, text, "heard from a neighbour");
    journal_add("F ");
}

BND_DEFINE(Note);
BND_DEFINE(Gossip, .finish_destroy = gossip_finish);

static Note *note_new(const char *text, int count) {
    Note *note = bnd_new(Note);
    bnd_set_string(note, text, text);
    for (int number = 0; number < count; number++) {
        bnd_array_push(note, numbers, number);
    }
    return note;
}

static void notes_teach(const char *text, int count) {
    for (int turn = 0; turn < LESSON; turn++) {
        note_new(text, count);
    }
    bnd_collect();
}

static bool is_inside(const Note *note, const void *buffer) {
    return (uintptr_t)buffer - (uintptr_t)note < sizeof *note + 128;
}

static void note_check(const Note *note, const char *text, size_t count) {
    cr_assert_str_eq(note->text, text);
    cr_assert(note->numbers.count == count && note->numbers.capacity >= count);
    for (size_t index = 0; index < count; index++) {
        cr_assert(note->numbers.items[index] == (int)index);
    }
}

Test(pocket, holds_small_buffers_and_lets_them_grow_out_and_back) {
    notes_teach("short", 4);
    size_t empty = gc_stats().bytes;
    Note *note = note_new("fifteen letters", 4);
    cr_assert(is_inside(note, note->text) && is_inside(note, note->numbers.items));
    bnd_set_string(note, text, note->text + 3);
    note_check(note, "teen letters", 4);
    Note *copy = bnd_new(Note, .from = note);
    cr_assert(is_inside(copy, copy->text) && is_inside(copy, copy->numbers.items));

    bnd_set_string(note, text, "now sixteen long");
    bnd_array_push(note, numbers, 4);
    cr_assert(!is_inside(note, note->text) && !is_inside(note, note->numbers.items));
    note_check(note, "now sixteen long", 5);
    bnd_set_string(note, text, note->text + 4);
    bnd_array_resize(note, numbers, 3);
    bnd_array_shrink(note, numbers);
    cr_assert(is_inside(note, note->text) && is_inside(note, note->numbers.items));
    note_check(note, "sixteen long", 3);
    note_check(copy, "teen letters", 4);
    bnd_array_reserve(copy, numbers, 100);
    bnd_collect();
    cr_assert(gc_stats().bytes == empty);
}

Test(pocket, follows_the_class_and_leaves_older_instances_whole) {
    const char *longer = "a text that needs a pocket of forty-eight";
    notes_teach("short", 4);
    Note *early = note_new("early", 4);
    BND_SCOPE(early);
    notes_teach(longer, 8);
    Note *late = note_new(longer, 8);
    cr_assert(is_inside(late, late->text) && is_inside(late, late->numbers.items));
    note_check(late, longer, 8);
    bnd_set_string(early, text, longer);
    note_check(early, longer, 4);
    cr_assert(instance_count(BND_CLASS_OF(Note)) == 2);

    notes_teach(NULL, 0);
    Note *bare = note_new("short", 1);
    cr_assert(!is_inside(bare, bare->text));
}

Test(buffers, that_a_hook_gives_to_a_finished_object_are_freed) {
    cr_assert(bnd_defaults(Gossip));
    bnd_collect();
    size_t empty = gc_stats().bytes;
    Gossip *first = bnd_new(Gossip);
    Gossip *second = bnd_new(Gossip);
    bnd_set(first, base.base.next, second);
    bnd_set(second, base.base.next, bnd_new(Note));
    bnd_set(bnd_new(Gossip), base.base.next, first);
    bnd_collect();
    cr_assert_str_eq(journal, "F F F ");
    cr_assert(gc_stats().bytes == empty && instance_count(BND_CLASS_OF(Note)) == 0);
}

enum { GRAPH = 200000, ENTRANCES = 1024 };

// Outside bytes make the heap count as big. Even nodes lead only to even ones.
static Bag *graph_new(Node **nodes, size_t links) {
    uint64_t random = links;
    for (size_t index = 0; index < GRAPH; index++) {
        nodes[index] = index % 50 ? bnd_new(Node) : &bnd_new(Bag)->base;
    }
    for (size_t index = 0; index < GRAPH; index++) {
        bnd_set(nodes[index], next, nodes[(index + (size_t)2 * 7919) % GRAPH]);
        size_t other = random_below(&random, GRAPH / 2) * 2 + index % 2;
        bnd_set(nodes[index], other, links > 1 ? nodes[other] : NULL);
    }
    Bag *bag = bnd_new(Bag, .flags = BND_STANDALONE);
    bnd_external_bytes_set(bag, 64 * MIB);
    for (size_t turn = 0; turn < ENTRANCES; turn++) {
        bnd_refs_push(bag, things, nodes[random_below(&random, GRAPH / 2) * 2]);
    }
    return bag;
}

// With one link each the graph is a list, for which the cycle gives deferring up halfway.
Test(deferral, finds_exactly_the_reachable_half_of_a_scattered_heap) {
    static Node *nodes[GRAPH];
    for (size_t turn = 0; turn < 4; turn++) {
        bnd_option_set("markers", turn % 2 ? "3" : "1");
        Bag *bag = graph_new(nodes, 1 + turn / 2);
        uint64_t marked = gc_stats().objects_marked;
        turn == 2 ? cycle_step_through(BND_CYCLE_FULL, 20) : bnd_collect();
        cr_assert(instance_count(BND_CLASS_OF(Node)) == GRAPH / 2 + 1);
        cr_assert(gc_stats().objects_marked - marked - GRAPH / 2 < 10);
        bnd_flags_clear(bag, BND_STANDALONE);
        bnd_collect();
    }
}

Test(deferral, clears_references_to_killed_objects_and_watches_the_survivors) {
    static Node *nodes[GRAPH];
    graph_new(nodes, 2);
    bnd_kill(nodes[5000]);
    bnd_collect();
    size_t holders = 0;
    BND_EACH(Node, node) {
        if (node->next == nodes[5000] || node->other == nodes[5000]) {
            cr_assert_fail("a reference to a killed object was left");
        }
        holders++;
    }
    for (size_t index = 0; index < GRAPH; index += 2) {
        if (index != 5000 && bnd_at(bnd_index(nodes[index]))) {
            bnd_set(nodes[index], other, bnd_new(Node));
        }
    }
    cycle_step_through(BND_CYCLE_YOUNG, 1000);
    cr_assert(holders > GRAPH / 4 && instance_count(BND_CLASS_OF(Node)) == 2 * holders - 1);
}

// Of a table's size and with a destruction hook, so that the two share chunks.
BND_CLASS(Ledger, bnd_object, BND_REF(bnd_table, table), BND_REF(Ledger, key),
          BND_VALUE(long[2], sums));

static void ledger_finish(Ledger *ledger) {
    (void)ledger;
}

BND_DEFINE(Ledger, .finish_destroy = ledger_finish);

Test(deferral, keeps_the_value_of_a_weak_key_that_lies_beside_its_table) {
    static Node *nodes[GRAPH];
    Bag *bag = graph_new(nodes, 2);
    Ledger *ledger = bnd_new(Ledger);
    bnd_refs_insert(bag, things, 0, ledger);
    bnd_set(ledger, table, bnd_table_new(BND_WEAK_KEYS));
    bnd_set(ledger, key, bnd_new(Ledger));
    cr_assert(bnd_index(ledger) / 64 == bnd_index(ledger->table) / 64);
    Leaf *value = bnd_new(Leaf);
    bnd_table_put(ledger->table, ledger->key, value);
    bnd_collect();
    cr_assert(bnd_table_get(ledger->table, ledger->key) == value);
}

Test(reserve, is_filled_for_a_growing_heap_and_given_back_by_a_collection) {
    bnd_option_set("markers", "2");
    bnd_pacing_set((bnd_pacing){.growth_percent = 30, .young_bytes = (size_t)1024 * MIB});
    Node *list = list_new((size_t)40 * MIB / sizeof(Node));
    BND_SCOPE(list);
    size_t before = bytes_in_use();
    bnd_step(100);
    for (int turn = 0; turn < 10000 && bytes_in_use() < before + MIB; turn++) {
        usleep(1000);
    }
    size_t filled = bytes_in_use();
    cr_assert(filled >= before + MIB);
    bnd_set(list, other, list_new(MIB / sizeof(Node)));
    cr_assert(bytes_in_use() < filled + MIB / 2);
    bnd_collect();
    cr_assert(instance_count(BND_CLASS_OF(Node)) == 41 * MIB / sizeof(Node));
    bnd_shutdown(NULL, BND_TEXT);
    cr_assert(bytes_in_use() < MIB);
}

BND_STRUCT(Socket, BND_NATIVE(int, descriptor), BND_VALUE(int, port, 80));
BND_CLASS(Server, Note, BND_NATIVE(char, state), BND_NATIVE(long, lock), BND_VALUE(char, mode, 3),
          BND_NESTED(Socket, socket));

static void server_construct(Server *server) {
    server->state = 1;
    server->lock = 2;
    server->socket.descriptor = server->socket.port = 4;
    server->mode = 5;
    if (!(bnd_flags(server) & BND_DEFAULT_OBJECT)) {
        bnd_set_string(&server->base, text, "a text that the defaults overwrite");
    }
}

static void server_defaults(Server *server) {
    server->state = server->mode = 9;
    server->lock = server->socket.descriptor = server->socket.port = 9;
}

BND_DEFINE(Server, .defaults = server_defaults, .construct = server_construct);

// The first instance takes the slow path, and the others the quick one.
Test(natives, keep_what_the_constructor_set_among_fields_that_do_not) {
    cr_assert(bnd_defaults(Server));
    bnd_collect();
    size_t empty = gc_stats().bytes;
    for (int turn = 0; turn < 3; turn++) {
        const Server *server = bnd_new(Server);
        cr_assert(server->state == 1 && server->lock == 2 && server->socket.descriptor == 4);
        cr_assert(server->mode == 9 && server->socket.port == 9);
        cr_assert_str_eq(server->base.text, "blank");
    }
    bnd_collect();
    cr_assert(gc_stats().bytes == empty);
}
