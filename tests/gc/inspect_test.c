// Reports, shutdown and modules.
#include "tests/objects/fixtures.h"
#include "tests/support/shell.h"

#include <dlfcn.h>

// What jq makes of the last report.
static const char *report_query(const char *filter) {
    struct shell_result result = shell("jq -cj '%s' <<'END'\n%s\nEND", filter, report_text());
    cr_assert(result.status == 0, "%s\n%s", result.err, report_text());
    return result.out;
}

Test(report, classes_and_instances_count_their_buffers) {
    Bag *bag = bnd_new(Bag, .name = "a \"bag\"\n\xc3\xa9\xff");
    bnd_array_reserve(bag, numbers, 250);
    bnd_external_bytes_set(bag, 5000);
    list_new(2);
    cr_assert(bnd_report_classes(report_stream(), BND_JSON));
    cr_assert_str_eq(report_query("[.classes[] | [.class, .count, .total_bytes - .own_bytes]]"),
                     "[[\"Bag\",1,6000],[\"Node\",2,0]]");
    cr_assert(bnd_report_classes(report_stream(), BND_TEXT));
    assert_contains(report_text(),
                    "\nNode                                 2              64              64\n");
    cr_assert(bnd_report_instances(report_stream(), BND_JSON, BND_CLASS_OF(Bag)));
    cr_assert_str_eq(report_query(".instances[].path"), "a \"bag\"\n\xc3\xa9\xef\xbf\xbd");
    cr_assert(bnd_report_stats(report_stream(), BND_JSON));
    cr_assert_str_eq(report_query(".stats | from_entries | .full_cycles"), "0");
}

Test(report, why_gives_the_shortest_chain) {
    Bag *bag = bnd_new(Bag);
    Node *list = list_new(10);
    Node *wanted = bnd_new(Node, .name = "Wanted");
    bnd_set(list->next->next->next, other, wanted);
    bnd_set(bag, base.next, list);
    bnd_array_resize(bag, slots, 3);
    bnd_refs_push(bag, slots.items[2].spares, bnd_new(Node, .outer = wanted));
    cr_assert(bnd_report_why(report_stream(), BND_TEXT, wanted));
    cr_assert_str_eq(report_text(), "nothing keeps the object alive\n");
    bnd_hold(bag);
    const int line = __LINE__ - 1;
    cr_assert(bnd_report_why(report_stream(), BND_JSON, wanted));
    cr_assert_str_eq(report_query("[.chain[].via]"),
                     "[\"handle\",\"slots[2].spares[0]\",\"(outer)\"]");
    journal_add("%s%d", __FILE__, line);
    cr_assert_str_eq(report_query(".chain[0] | .file, .line"), journal);
}

Test(shutdown, reports_leaks_destroys_everything_and_allows_a_fresh_start) {
    size_t after_first = 0;
    for (int round = 0; round < 3; round++) {
        cr_assert(bnd_new(Node)->number == 7);
        bnd_defaults(Node)->number = 8;
        bnd_root_add(bnd_new(Bag, .name = "Forgotten"));
        bnd_handle handle = bnd_hold(witness_new(1));
        bnd_permanent_begin();
        Witness *slow = witness_new(2);
        bnd_permanent_end();
        slow->refusals = 5;
        BND_SCOPE(slow);
        cr_assert(bnd_report_roots(report_stream(), BND_JSON));
        cr_assert_str_eq(report_query("[.roots[].kind] | sort"),
                         "[\"handle\",\"permanent\",\"root\",\"scope\"]");
        *journal = '\0';
        cr_assert(bnd_shutdown(report_stream(), BND_TEXT) == 2);
        assert_contains(report_text(),
                        "Forgotten                         tests/gc/inspect_test.c:");
        cr_assert_str_eq(journal, "B1 B2 F1 F2 ");
        cr_assert(gc_stats().objects == 0 && gc_stats().bytes == 0 && !bnd_handle_get(handle));
        bnd_release(handle);
        cr_assert(bytes_in_use() < 4096 && (!round || bytes_in_use() == after_first));
        after_first = bytes_in_use();
    }
}

static void witness_breed(Witness *parent) {
    Witness *child = bnd_new(Witness);
    if (child) {
        child->on_begin = parent->on_begin;
    }
}

Test(shutdown, ends_though_hooks_keep_creating) {
    witness_new(1)->on_begin = witness_breed;
    cr_assert(bnd_shutdown(NULL, BND_TEXT) == 0 && gc_stats().objects == 0);
}

static bnd_handle gift; // that the module last made for the program

static void *plugin_load(Node *host) {
    void *plugin = dlopen(BUILD_DIR "/tests/gc-plugin.so", RTLD_NOW);
    cr_assert(plugin, "%s", dlerror());
    bnd_set(host, next, ((Node * (*)(bnd_handle *)) dlsym(plugin, "plugin_start"))(&gift));
    return plugin;
}

Test(module, a_thousand_reloads_leave_memory_level) {
    Node *host = bnd_new(Node, .flags = BND_STANDALONE);
    size_t early = 0;
    for (int round = 0; round < 1000; round++) {
        *journal = '\0';
        bnd_handle old_gift = gift;
        void *plugin = plugin_load(host);
        cr_assert(bnd_is_a(host->next, bnd_class_find("Gadget")));
        cr_assert(bnd_module_unload(plugin, report_stream(), BND_JSON));
        cr_assert(!host->next && !bnd_class_find("Gadget") && !bnd_class_find("Gizmo"));
        cr_assert_str_eq(journal, "B7 F7 ");
        dlclose(plugin);
        cr_assert(!bnd_handle_get(gift) && !bnd_handle_get(old_gift));
        bnd_release(old_gift);
        bnd_collect();
        early = round == 10 ? bytes_in_use() : early;
    }
    cr_assert_str_eq(report_query("[.roots[].path]"), "[\"Rooted\",\"Held\",\"Cached\"]");
    cr_assert(bytes_in_use() <= early && instance_count(BND_CLASS_OF(bnd_object)) == 1);
}

Test(module, stays_while_an_instance_is_not_ready) {
    Node *host = bnd_new(Node, .flags = BND_STANDALONE);
    void *plugin = plugin_load(host);
    Witness *slow = bnd_as(Witness, host->next);
    slow->refusals = INT32_MAX;
    assert_fails_with(EBUSY, bnd_module_unload(plugin, NULL, BND_TEXT));
    slow->refusals = 2;
    cr_assert(bnd_module_unload(plugin, NULL, BND_TEXT));
    cr_assert_str_eq(journal, "B7 F7 ");
}
