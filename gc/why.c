// Why an object is alive: a breadth-first search from the roots.
#include "gc/census.h"
#include "gc/cluster.h"
#include "gc/table.h"
#include "gc/writer.h"
#include "objects/object.h"
#include "objects/place.h"
#include "objects/reflect.h"

// How the search first came to an object.
struct arrival {
    bnd_object *object;
    size_t from;       // an index in the queue, or for a root in the list of roots
    const char *label; // for an edge that is not a slot
    bnd_object **slot; // NULL for a root and for a labelled edge
};

struct search {
    bnd_tracer tracer;
    struct arrival *queue;
    size_t count;
    size_t capacity;
    uint64_t *seen;      // a bit for each index in the object array
    struct arrival next; // what the next arrivals have in common
    bnd_object *wanted;  // NULL once it has been found, as the last of the queue
    uint64_t id;         // differs for each search
    bool incomplete;     // memory ran out
};

static bool search_has_seen(bnd_object *object, void *context) {
    size_t index = bnd_index(object);
    return ((struct search *)context)->seen[index / WORD_BITS] & bit_at(index);
}

static void search_reach(bnd_object *object, void *context) {
    struct search *search = context;
    if (!object || !search->wanted || object_is_gone(object) || search_has_seen(object, search)) {
        return;
    }
    if (!vector_reserve(&search->queue, &search->capacity, search->count + 1,
                        sizeof search->next)) {
        search->incomplete = true;
        return;
    }
    search->seen[bnd_index(object) / WORD_BITS] |= bit_at(bnd_index(object));
    search->next.object = object;
    search->queue[search->count++] = search->next;
    if (object == search->wanted) {
        search->wanted = NULL;
    }
}

static void search_visit(bnd_tracer *tracer, bnd_object **slot) {
    struct search *search = container_of(tracer, struct search, tracer);
    search->next.slot = slot;
    search_reach(*slot, search);
}

static void search_expand(struct search *search, size_t at) {
    struct arrival arrival = search->queue[at];
    search->next = (struct arrival){.from = at};
    object_visit(arrival.object, &search->tracer);
    search->next = (struct arrival){.from = at, .label = "(outer)"};
    search_reach(place_outer(arrival.object), search);
    search->next.label = "(class)";
    search_reach(object_class_anchor(arrival.object), search);
    search->next.label = "(table entry)";
    table_visit_kept(arrival.object, search_has_seen, search_reach, search);
    search->next.label = "(same cluster)";
    cluster_visit_once(arrival.object, search->id, search_reach, search);
}

static bool arrival_is_root(const struct arrival *arrival) {
    return !arrival->slot && !arrival->label;
}

static void arrival_write(struct writer *writer, struct search *search,
                          const struct arrival *arrival, const struct root_list *roots) {
    char field[256];
    const char *via = arrival->label;
    const char *site = NULL;
    if (arrival_is_root(arrival)) {
        via = root_kind_name(roots->roots[arrival->from].kind);
        site = roots->roots[arrival->from].site;
    } else if (arrival->slot) {
        const bnd_object *holder = search->queue[arrival->from].object;
        via = field_path_write(holder, arrival->slot, field, sizeof field) ? field : "(trace hook)";
    }
    char *path = path_duplicate(arrival->object);
    search->incomplete |= !path;
    writer_text(writer, via);
    writer_text(writer, type_name_of(arrival->object));
    writer_text(writer, path);
    writer_site(writer, site);
    bnd_free(path);
}

// The chain is linked from its end, and is written from its root.
static void chain_write(struct writer *writer, struct search *search,
                        const struct root_list *roots) {
    size_t length = 1;
    for (size_t at = search->count - 1; !arrival_is_root(&search->queue[at]); length++) {
        at = search->queue[at].from;
    }
    size_t *chain = bnd_malloc(length * sizeof *chain);
    search->incomplete |= !chain;
    for (size_t link = length, at = search->count - 1; chain && link--;
         at = search->queue[at].from) {
        chain[link] = at;
    }
    for (size_t link = 0; chain && link < length; link++) {
        arrival_write(writer, search, &search->queue[chain[link]], roots);
    }
    bnd_free(chain);
}

static bool why_write(FILE *stream, bnd_format format, bnd_object *object) {
    static const struct column_style columns[] = {
        {"via", -24}, {"class", -20}, {"path", -32}, {"site", 0}, {0}};
    static uint64_t searches;
    size_t chunks = 0;
    struct chunk *chunk;
    FOR_EACH_CHUNK(chunk, SET_ALL) {
        chunks = chunk->index + 1;
    }
    struct root_list roots = roots_list();
    struct search search = {.tracer = {search_visit}, .wanted = object, .id = ++searches};
    search.seen = bnd_calloc(chunks, CHUNK_MOST_SLOTS / __CHAR_BIT__);
    for (size_t index = 0; search.seen && index < roots.count; index++) {
        search.next = (struct arrival){.from = index};
        search_reach(roots.roots[index].object, &search);
    }
    for (size_t at = 0; search.wanted && at < search.count; at++) {
        search_expand(&search, at);
    }
    bool written = search.seen && !search.incomplete && !roots.incomplete;
    if (written) {
        struct writer writer = writer_begin(stream, format, "chain", columns);
        if (search.count && !search.wanted) {
            chain_write(&writer, &search, &roots);
        }
        written = writer_end(&writer, "nothing keeps the object alive\n") && !search.incomplete;
    }
    bnd_free(search.seen);
    bnd_free(search.queue);
    roots_free(&roots);
    return written;
}

bool bnd_report_why(FILE *stream, bnd_format format, const void *object) {
    // Another thread may collect while this one steps out of its guard.
    bnd_weak weak = bnd_weak_of(object);
    if (!weak.id) {
        return fail_with(object ? ENOMEM : EINVAL);
    }
    unsigned suspended = census_begin("bnd_report_why");
    bool written = why_write(stream, format, bnd_weak_get(weak));
    census_end(suspended);
    return written;
}
