#include "gc/census.h"

#include "gc/handles.h"
#include "gc/writer.h"
#include "objects/object.h"

unsigned census_begin(const char *caller) {
    unsigned suspended = bnd_guard_suspend();
    world_stop(caller, 0, 0);
    return suspended;
}

void census_end(unsigned suspended) {
    world_resume();
    bnd_guard_resume(suspended);
}

void objects_visit(void (*visit)(bnd_object *object, void *context), void *context) {
    struct chunk *chunk;
    FOR_EACH_CHUNK(chunk, SET_ALL) {
        for (size_t word = 0; word < chunk->word_count; word++) {
            for (uint64_t bits = chunk_objects(chunk, word); bits; bits &= bits - 1) {
                visit(chunk_object(chunk, word, bits_lowest(bits)), context);
            }
        }
    }
}

struct lister {
    bnd_tracer tracer;
    struct root_list list;
    struct root pattern; // for what the tracer is given
};

static void lister_add(struct lister *lister, struct root root) {
    struct root_list *list = &lister->list;
    if (root.object && object_is_gone(root.object)) {
        root.object = NULL;
    }
    if (!root.object && !root.handle.id) {
        return;
    }
    if (vector_reserve(&list->roots, &list->capacity, list->count + 1, sizeof root)) {
        list->roots[list->count++] = root;
    } else {
        list->incomplete = true;
    }
}

static void lister_visit(bnd_tracer *tracer, bnd_object **slot) {
    struct lister *lister = container_of(tracer, struct lister, tracer);
    if (*slot && !object_is_gone(*slot)) {
        lister->pattern.object = *slot;
        lister_add(lister, lister->pattern);
    }
}

static void lister_add_flagged(bnd_object *object, void *lister) {
    if (object_has(object, BND_ROOTED) && !object_is_gone(object)) {
        const char *site = (const char *)cell_read(object, COLUMN_SITE);
        bool by_class = !site && type_of(object)->hooks & HOOK_ROOTED;
        lister_add(lister,
                   (struct root){by_class ? ROOT_CLASS : ROOT_ADDED, site, .object = object});
    }
    static const struct {
        uint16_t flag;
        enum root_kind kind;
    } kinds[] = {{BND_LOADING, ROOT_LOADING},
                 {BND_STANDALONE, ROOT_STANDALONE},
                 {BND_PERMANENT, ROOT_PERMANENT}};
    for (size_t index = 0; index < sizeof kinds / sizeof *kinds; index++) {
        if (object_has(object, kinds[index].flag)) {
            lister_add(lister, (struct root){kinds[index].kind, .object = object});
        }
    }
}

static void lister_add_hold(struct hold *hold, bnd_handle handle, void *context) {
    struct lister *lister = context;
    bool is_callback = !handle.bnd_class;
    lister->pattern = (struct root){is_callback ? ROOT_CALLBACK : ROOT_HANDLE, hold->site,
                                    hold->ticket.object, .handle = handle};
    size_t count = lister->list.count;
    if (is_callback) {
        hold->callback(hold->context, &lister->tracer);
    }
    if (lister->list.count == count) {
        lister_add(lister, lister->pattern);
    }
}

struct root_list roots_list(void) {
    struct lister lister = {.tracer = {lister_visit}};
    objects_visit(lister_add_flagged, &lister);
    holds_visit(lister_add_hold, &lister);
    for (struct mutator *thread = world_first_thread(); thread; thread = thread->next) {
        for (bnd_private_scope *scope = thread->shared->scope; scope; scope = scope->enclosing) {
            lister.pattern = (struct root){ROOT_SCOPE, .site = scope->site};
            for (bnd_object **const *slot = scope->slots; *slot; slot++) {
                lister_visit(&lister.tracer, *slot);
            }
        }
    }
    return lister.list;
}

static void root_free(struct root *root) {
    bnd_free(root->class_name);
    bnd_free(root->path);
}

void roots_filter(struct root_list *list, bool (*test)(const struct root *root, void *context),
                  void *context) {
    size_t kept = 0;
    for (size_t index = 0; index < list->count; index++) {
        if (test(&list->roots[index], context)) {
            list->roots[kept++] = list->roots[index];
        } else {
            root_free(&list->roots[index]);
        }
    }
    list->count = kept;
}

void roots_describe(struct root_list *list) {
    for (size_t index = 0; index < list->count; index++) {
        struct root *root = &list->roots[index];
        if (!root->object) {
            continue;
        }
        const char *name = type_name_of(root->object);
        root->class_name = bnd_malloc(strlen(name) + 1);
        root->path = path_duplicate(root->object);
        list->incomplete |= !root->class_name || !root->path;
        if (root->class_name) {
            memcpy(root->class_name, name, strlen(name) + 1);
        }
    }
}

const char *root_kind_name(enum root_kind kind) {
    static const char *const names[] = {
        [ROOT_ADDED] = "root",         [ROOT_HANDLE] = "handle",
        [ROOT_CALLBACK] = "callback",  [ROOT_LOADING] = "loading",
        [ROOT_SCOPE] = "scope",        [ROOT_STANDALONE] = "standalone",
        [ROOT_CLASS] = "rooted class", [ROOT_PERMANENT] = "permanent",
    };
    return names[kind];
}

bool roots_write(const struct root_list *list, FILE *stream, bnd_format format,
                 const char *if_empty) {
    static const struct column_style columns[] = {
        {"kind", -12}, {"class", -20}, {"path", -32}, {"site", 0}, {0}};
    struct writer writer = writer_begin(stream, format, "roots", columns);
    for (size_t index = 0; index < list->count; index++) {
        const struct root *root = &list->roots[index];
        writer_text(&writer, root_kind_name(root->kind));
        writer_text(&writer, root->class_name);
        writer_text(&writer, root->path);
        writer_site(&writer, root->site);
    }
    return writer_end(&writer, if_empty) && !list->incomplete;
}

void roots_free(struct root_list *list) {
    for (size_t index = 0; index < list->count; index++) {
        root_free(&list->roots[index]);
    }
    bnd_free(list->roots);
}
