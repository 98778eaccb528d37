// Objects, their buffers and handles, and the collector.
#include "scenario.h"

#include <binned/objects.h>
#include <string.h>

BND_CLASS(Link, bnd_object, BND_FIXED(2, BND_REF(Link, sides)));
BND_CLASS(Part, bnd_object, BND_STRING(label, "part"));
BND_CLASS(FinePart, Part, BND_VALUE(int, grade, 2));
BND_STRUCT(Slot, BND_STRING(note), BND_ARRAY(BND_VALUE(int, marks)));
BND_CLASS(Crate, bnd_object, BND_STRING(label), BND_SUBOBJECT(Part, part), BND_REF(Link, link),
          BND_ARRAY(BND_REF(bnd_object, things)), BND_ARRAY(BND_NESTED(Slot, slots)));
BND_CLASS(Text, bnd_object, BND_TAIL(BND_VALUE(char, letters)));

static long constructed;

static void crate_construct(Crate *crate) {
    (void)crate;
    constructed++;
}

static void crate_finish(Crate *crate) {
    (void)crate;
    constructed--;
}

BND_DEFINE(Link);
BND_DEFINE(Part);
BND_DEFINE(FinePart);
BND_DEFINE(Crate, .construct = crate_construct, .finish_destroy = crate_finish);
BND_DEFINE(Text);

static size_t count_of(const bnd_class *cls) {
    size_t count = 0;
    for (size_t position = 0; bnd_next(cls, &position);) {
        count++;
    }
    return count;
}

static void shut_down(void) {
    CHECK(bnd_shutdown(NULL, BND_TEXT) == 0 && constructed == 0);
}

static Crate *crate_new(void) {
    Crate *crate;
    INSIST(crate = bnd_new(Crate, .name = "first"));
    INSIST(bnd_set_string(crate, label, "full"));
    INSIST(bnd_array_resize(crate, slots, 2));
    INSIST(bnd_field_set(crate, "slots[1].note", &(const char *){"noted"}, sizeof(char *)));
    for (int mark = 0; mark < 20; mark++) {
        INSIST(bnd_array_push(crate, slots.items[1].marks, mark));
    }
    bnd_array_shrink(crate, slots.items[1].marks);
    Text *text;
    INSIST(text = bnd_new(Text, .outer = crate, .name = "text", .tail = 100 * KIB));
    text->letters.items[99 * KIB] = 'z';
    INSIST(bnd_refs_push(crate, things, text));
    return crate;
}

static void crate_check(const Crate *crate) {
    const Slot *slot = &crate->slots.items[1];
    CHECK(!strcmp(crate->label, "full") && !strcmp(slot->note, "noted"));
    CHECK(slot->marks.count == 20 && slot->marks.items[19] == 19);
    const Text *text = bnd_find(crate, "text");
    CHECK(text && crate->things.count == 1 && crate->things.items[0] == &text->base);
    CHECK(text->letters.items[99 * KIB] == 'z' && bnd_outer(crate->part) == crate);
}

SCENARIO(creation) {
    allocations_fail_too();
    Crate *first = crate_new();
    Crate *copy;
    INSIST(CHECK(count_of(BND_CLASS_OF(bnd_object)) == 3),
           copy = bnd_new(Crate, .from = first, .name = "copy"));
    INSIST(CHECK(bnd_find(NULL, "copy") == copy), bnd_rename(copy, first, "inner"));
    // Enough that an outer's index of names is made, and grows.
    for (int number = 0; number < 40; number++) {
        char name[16];
        snprintf(name, sizeof name, "%d", number);
        Link *link;
        INSIST(link = bnd_new(Link, .outer = first, .name = name));
        CHECK(bnd_find(first, name) == link && bnd_find(first, "inner") == copy);
    }
    bnd_root_add(copy);
    bnd_collect();
    crate_check(first);
    crate_check(copy);
    CHECK(count_of(BND_CLASS_OF(bnd_object)) == 6);
    bnd_root_remove(copy);
    shut_down();
}

SCENARIO(classes) {
    allocations_fail_too();
    bnd_class *derived;
    Crate *defaults;
    INSIST(derived = bnd_class_derive(BND_CLASS_OF(Crate), "Chest"));
    INSIST(defaults = bnd_class_defaults(derived));
    INSIST(bnd_set_string(defaults->part, label, "hinge"));
    INSIST(bnd_subobject_replace(defaults, part, FinePart));
    Crate *chest;
    INSIST(chest = bnd_create(derived, NULL));
    bnd_root_add(chest);
    bnd_collect();
    CHECK(bnd_class_find("Chest") == derived && count_of(BND_CLASS_OF(bnd_object)) == 2);
    CHECK(bnd_is(FinePart, chest->part) && !strcmp(chest->part->label, "hinge"));
    bnd_root_remove(chest);
    shut_down();
}

static void callback_trace(void *context, bnd_tracer *tracer) {
    bnd_trace(tracer, *(Link **)context);
}

enum { BY_HANDLE, BY_PIN, BY_CALLBACK, BY_TABLE, BY_CLUSTER, BY_LOAD, BY_PERMANENCE, DOOMED, WAYS };

static void roots_use(void) {
    Link *links[WAYS];
    bnd_weak weaks[WAYS];
    for (size_t way = 0; way < WAYS; way++) {
        if (way == BY_LOAD) {
            bnd_loading_begin();
        } else if (way == BY_PERMANENCE) {
            bnd_loading_publish();
            bnd_root_add(links[BY_LOAD]);
            bnd_permanent_begin();
        } else if (way == DOOMED) {
            bnd_permanent_end();
        }
        INSIST(links[way] = bnd_new(Link));
        INSIST((weaks[way] = bnd_weak_of(links[way])).id);
    }
    bnd_handle handles[3];
    INSIST((handles[0] = bnd_hold(links[BY_HANDLE])).id);
    INSIST((handles[1] = bnd_weak_pin(weaks[BY_PIN])).id);
    INSIST((handles[2] = bnd_hold_callback(callback_trace, &links[BY_CALLBACK])).id);
    INSIST(bnd_external_bytes_set(links[BY_PIN], 100));
    INSIST(bnd_cluster_create_from((void *[]){links[BY_HANDLE], links[BY_CLUSTER]}, 2));
    bnd_table *table;
    INSIST(table = bnd_table_new(BND_WEAK_KEYS));
    bnd_root_add(table);
    INSIST(bnd_table_put(table, links[BY_PIN], links[BY_TABLE]));
    INSIST(bnd_table_put(table, links[DOOMED], links[DOOMED]));
    INSIST(bnd_table_put_text(table, "text", links[BY_PIN]));
    bnd_collect();
    // Old, clustered and permanent objects come to hold young ones.
    for (size_t way = 0; way < DOOMED; way++) {
        Link *young;
        INSIST(young = bnd_new(Link));
        bnd_set(links[way], sides[0], young);
    }
    bnd_cycle_request(BND_CYCLE_YOUNG);
    while (bnd_step(0) != BND_STEP_FINISHED) {
    }
    bnd_collect();
    for (size_t way = 0; way < WAYS; way++) {
        CHECK(bnd_weak_get(weaks[way]) == (way == DOOMED ? NULL : links[way]));
    }
    CHECK(count_of(BND_CLASS_OF(Link)) == 2 * DOOMED && bnd_table_count(table) == 2);
    bnd_kill(links[BY_CLUSTER]->sides[0]);
    bnd_collect();
    CHECK(!links[BY_CLUSTER]->sides[0]);

    static char text[8 * KIB];
    faults_pause();
    FILE *stream = fmemopen(text, sizeof text, "w");
    setbuf(stream, NULL);
    faults_resume();
    INSIST(bnd_report_classes(stream, BND_JSON));
    INSIST(bnd_report_instances(stream, BND_TEXT, BND_CLASS_OF(Link)));
    INSIST(bnd_report_why(stream, BND_TEXT, links[BY_TABLE]->sides[0]));
    INSIST(bnd_report_roots(stream, BND_TEXT));
    fclose(stream);

    for (size_t index = 0; index < COUNT(handles); index++) {
        bnd_release(handles[index]);
    }
    bnd_root_remove(table);
    bnd_root_remove(links[BY_LOAD]);
    shut_down();
}

SCENARIO(roots) {
    allocations_fail_too();
    roots_use();
}

SCENARIO(verified) {
    allocations_fail_too();
    CHECK(bnd_option_set("verify", "on"));
    for (size_t index = 0; index < 4; index++) {
        INSIST(bnd_new(Text, .tail = 100 * KIB));
    }
    roots_use();
}

static Link *tree_new(int depth) {
    Link *link;
    INSIST(link = bnd_new(Link));
    for (size_t side = 0; depth && side < 2; side++) {
        bnd_set(link, sides[side], tree_new(depth - 1));
    }
    return link;
}

// Wide enough to outgrow a marker's stack, and heavy enough for helpers to be started.
SCENARIO(marking) {
    enum { TREES = 3000, TREE_SIZE = 7 };
    allocations_fail_too();
    CHECK(bnd_option_set("markers", "3"));
    Crate *crate;
    INSIST(crate = bnd_new(Crate));
    bnd_root_add(crate);
    INSIST(bnd_external_bytes_set(crate, 64 * MIB) && bnd_array_reserve(crate, things, TREES));
    for (size_t tree = 0; tree < TREES; tree++) {
        CHECK(bnd_refs_push(crate, things, tree_new(2)));
        tree_new(1);
    }
    bnd_collect();
    CHECK(count_of(BND_CLASS_OF(Link)) == (size_t)TREES * TREE_SIZE);
    // The trees change places while they are marked in steps.
    bnd_cycle_request(BND_CYCLE_FULL);
    for (size_t step = 0, swaps = 0; bnd_step(0) != BND_STEP_FINISHED; step++) {
        if (step % 200 == 0) {
            bnd_object *moved = crate->things.items[TREES - 1 - swaps];
            bnd_set(crate, things.items[TREES - 1 - swaps], crate->things.items[swaps]);
            bnd_set(crate, things.items[swaps++], moved);
        }
    }
    CHECK(count_of(BND_CLASS_OF(Link)) == (size_t)TREES * TREE_SIZE);
    faults_pause();
    bnd_collect();
    bnd_gc_stats stats;
    bnd_gc_stats_get(&stats);
    CHECK(stats.marker_threads == 2);
    faults_resume();
    bnd_root_remove(crate);
    shut_down();
}
