// The operations also pick unreachable objects that have not been collected yet, as a program can
// through a weak handle. So whatever can still be seen must be whole, at every step.
#include "model.h"

#include "tools/bench/random.h"

#include <binned/objects.h>
#include <pthread.h>
#include <string.h>

enum { LONGEST_LABEL = 40 };
enum { NONE = 0, FIELDS = 4, LONGEST_ARRAY = 1500, LOCALS = 4, MOST_THREADS = 8 };

struct twin;

BND_STRUCT(Wrapper, BND_REF(bnd_object, inside));
BND_CLASS(Speck, bnd_object, BND_VALUE(long, unused));
BND_CLASS(Plain, bnd_object, BND_FIXED(2, BND_REF(bnd_object, fields)));
BND_CLASS(Rich, Plain, BND_NESTED(Wrapper, wrapper), BND_ARRAY(BND_REF(bnd_object, array)),
          BND_POINTER(struct twin *, twin), BND_STRING(label));
BND_CLASS(Traced, Rich, BND_NATIVE(bnd_object *, native));

// The model's record of one object. Links are indices of twins.
struct twin {
    bnd_weak weak;      // 0 while the record is free
    bnd_object *object; // also after it was killed
    size_t fields[FIELDS];
    size_t field_count;
    size_t *array; // NULL unless the object is Rich
    size_t array_count;
    size_t label_length;
    size_t outer;
    size_t table_value; // under this object as a weak key
    size_t cluster;     // a number, or NONE
    bnd_handle handle;
    bool rooted, permanent, killed, reached;
    int begins, finishes;
};

struct model {
    struct model_options options;
    uint64_t random;
    struct twin *twins; // [NONE] is never used
    size_t clusters;    // how many have been made
    bnd_table *table;
    bnd_object *locals[LOCALS];
    size_t local_twins[LOCALS];
    const char *failure;
};

static void rich_begin(Rich *rich) {
    if (rich->twin) {
        rich->twin->begins++;
    }
    bnd_new(Plain); // hooks may allocate
}

static void rich_finish(Rich *rich) {
    if (rich->twin) {
        rich->twin->finishes += rich->twin->begins;
    }
}

static void traced_trace(Traced *traced, bnd_tracer *tracer) {
    bnd_trace(tracer, traced->native);
}

BND_DEFINE(Speck);
BND_DEFINE(Plain);
BND_DEFINE(Rich, .begin_destroy = rich_begin, .finish_destroy = rich_finish);
BND_DEFINE(Traced, .trace = traced_trace);

#define FOR_EACH_TWIN(twin, model)                                                            \
    for ((twin) = (model)->twins + 1; (twin) <= (model)->twins + (model)->options.population; \
         (twin)++)

static size_t roll(struct model *model, size_t sides) {
    return random_below(&model->random, sides);
}

static void require(struct model *model, bool condition, const char *failure) {
    if (!condition && !model->failure) {
        model->failure = failure;
    }
}

static bool is_visible(const struct twin *twin) {
    return bnd_weak_get(twin->weak);
}

static size_t pick(struct model *model) {
    size_t index = 1 + roll(model, model->options.population);
    return is_visible(&model->twins[index]) ? index : NONE;
}

static bnd_object **field_slot(const struct twin *twin, size_t field) {
    Traced *traced = (Traced *)twin->object;
    if (field < 2) {
        return (bnd_object **)&((Plain *)twin->object)->fields[field];
    }
    return field == 2 ? (bnd_object **)&((Rich *)twin->object)->wrapper.inside : &traced->native;
}

static void link_check(struct model *model, const bnd_object *actual, size_t expected) {
    const struct twin *target = &model->twins[expected];
    require(model, actual == target->object || (!actual && target->killed), "a reference changed");
    require(model, !expected || target->killed || is_visible(target), "a referenced object died");
}

static const char *label_of(size_t length) {
    static const char letters[LONGEST_LABEL + 1] = "abcdefghijklmnopqrstuvwxyz0123456789ABCD";
    return letters + LONGEST_LABEL - length;
}

static void model_check_links(struct model *model) {
    const struct twin *twin;
    FOR_EACH_TWIN(twin, model) {
        require(model, is_visible(twin) || twin->killed || !(twin->rooted || twin->handle.id),
                "a root died");
        if (!is_visible(twin)) {
            continue;
        }
        for (size_t field = 0; field < twin->field_count; field++) {
            link_check(model, *field_slot(twin, field), twin->fields[field]);
        }
        for (size_t index = 0; index < twin->array_count; index++) {
            link_check(model, ((Rich *)twin->object)->array.items[index], twin->array[index]);
        }
        const char *label = twin->array ? ((Rich *)twin->object)->label : NULL;
        require(model, label ? !strcmp(label, label_of(twin->label_length)) : !twin->label_length,
                "a string changed");
        link_check(model, bnd_outer(twin->object), twin->outer);
        link_check(model, model->twins[twin->table_value].object, twin->table_value);
    }
    for (size_t local = 0; local < LOCALS; local++) {
        link_check(model, model->locals[local], model->local_twins[local]);
    }
}

static bool reach(struct model *model, size_t index) {
    struct twin *twin = &model->twins[index];
    bool is_new = index && !twin->killed && !twin->reached;
    twin->reached |= is_new;
    return is_new;
}

static bool twin_spread(struct model *model, const struct twin *twin, bool *clusters_reached) {
    bool changed = reach(model, twin->outer);
    changed |= reach(model, twin->table_value);
    for (size_t field = 0; field < twin->field_count; field++) {
        changed |= reach(model, twin->fields[field]);
    }
    for (size_t index = 0; index < twin->array_count; index++) {
        changed |= reach(model, twin->array[index]);
    }
    changed |= twin->cluster && !clusters_reached[twin->cluster];
    clusters_reached[twin->cluster] = twin->cluster;
    return changed;
}

static void model_find_reachable(struct model *model) {
    bool *clusters_reached = bnd_calloc(model->clusters + 1, sizeof(bool));
    struct twin *twin;
    FOR_EACH_TWIN(twin, model) {
        twin->reached = !twin->killed && (twin->rooted || twin->permanent || twin->handle.id);
    }
    for (size_t local = 0; local < LOCALS; local++) {
        reach(model, model->local_twins[local]);
    }
    for (bool changed = true; changed;) {
        changed = false;
        FOR_EACH_TWIN(twin, model) {
            if (clusters_reached[twin->cluster]) {
                changed |= reach(model, (size_t)(twin - model->twins));
            }
            changed |= twin->reached && twin_spread(model, twin, clusters_reached);
        }
    }
    bnd_free(clusters_reached);
}

static void link_forget_killed(struct model *model, size_t *link, const bnd_object *actual) {
    if (model->twins[*link].killed) {
        require(model, !actual, "a reference to a killed object was left");
        *link = NONE;
    }
}

static void twin_forget_killed(struct model *model, struct twin *twin) {
    for (size_t field = 0; field < twin->field_count; field++) {
        link_forget_killed(model, &twin->fields[field], *field_slot(twin, field));
    }
    for (size_t index = 0; index < twin->array_count; index++) {
        link_forget_killed(model, &twin->array[index], ((Rich *)twin->object)->array.items[index]);
    }
    const bnd_object *value = bnd_table_get(model->table, twin->object);
    link_forget_killed(model, &twin->table_value, value);
    require(model, value == model->twins[twin->table_value].object, "a table entry changed");
}

static void model_collect(struct model *model) {
    unsigned suspended = bnd_guard_suspend();
    bnd_collect();
    bnd_guard_resume(suspended);
    model_check_links(model);
    model_find_reachable(model);
    struct twin *twin;
    FOR_EACH_TWIN(twin, model) {
        require(model, twin->reached == is_visible(twin), "the survivors are not the reachable");
        int hook_runs = twin->array && !twin->reached;
        require(model, twin->begins == hook_runs && twin->finishes == hook_runs,
                "a hook did not run exactly once");
        if (twin->reached && !model->failure) {
            twin_forget_killed(model, twin);
        }
    }
    for (size_t local = 0; local < LOCALS; local++) {
        link_forget_killed(model, &model->local_twins[local], model->locals[local]);
    }
    FOR_EACH_TWIN(twin, model) {
        if (!twin->reached && !model->failure) {
            bnd_release(twin->handle);
            bnd_free(twin->array);
            *twin = (struct twin){0};
        }
    }
}

static void model_step(struct model *model) {
    if (roll(model, 4) == 0) {
        bnd_cycle_request(roll(model, 3) ? BND_CYCLE_YOUNG : BND_CYCLE_FULL);
    }
    unsigned suspended = bnd_guard_suspend();
    bnd_step(roll(model, 4) ? 0 : (uint32_t)roll(model, 30));
    bnd_guard_resume(suspended);
    model_check_links(model);
}

static void twin_create(struct model *model, struct twin *twin) {
    static const size_t field_counts[] = {0, 2, 3, FIELDS};
    size_t kind = roll(model, 4);
    twin->permanent = roll(model, 100) == 0;
    if (twin->permanent) {
        bnd_permanent_begin();
    }
    bnd_class *const classes[] = {BND_CLASS_OF(Speck), NULL, BND_CLASS_OF(Rich),
                                  BND_CLASS_OF(Traced)};
    twin->object = classes[kind] ? bnd_create(classes[kind], NULL) : &bnd_new(Plain)->base;
    if (twin->permanent) {
        bnd_permanent_end();
    }
    twin->weak = bnd_weak_of(twin->object);
    twin->field_count = field_counts[kind];
    if (bnd_is(Rich, twin->object)) {
        ((Rich *)twin->object)->twin = twin;
        twin->array = bnd_malloc(LONGEST_ARRAY * sizeof(size_t));
        twin->label_length = roll(model, LONGEST_LABEL / 2);
        bnd_set_string((Rich *)twin->object, label, label_of(twin->label_length));
    }
}

static void twin_store(struct model *model, struct twin *twin, size_t value) {
    size_t field = roll(model, FIELDS);
    if (field < twin->field_count) {
        twin->fields[field] = value;
        *field_slot(twin, field) = model->twins[value].object;
        if (!model->options.skips_barrier) {
            bnd_barrier(twin->object, model->twins[value].object);
        }
    }
}

// Long runs of NULL make arrays that are scanned in slices, without making everything reachable.
static void twin_edit_array(struct model *model, struct twin *twin, size_t value) {
    Rich *rich = (Rich *)twin->object;
    size_t at = roll(model, twin->array_count + 1);
    size_t after = twin->array_count - at;
    size_t count = roll(model, 30) ? 1 : roll(model, LONGEST_ARRAY);
    if (roll(model, 2) && twin->array_count + count <= LONGEST_ARRAY) {
        bnd_array_insert_zeroed(rich, array, at, count);
        memmove(twin->array + at + count, twin->array + at, after * sizeof(size_t));
        memset(twin->array + at, NONE, count * sizeof(size_t));
        twin->array_count += count;
    } else if (after && roll(model, 2)) {
        bnd_set(rich, array.items[at], model->twins[value].object);
        twin->array[at] = value;
    } else if (after && roll(model, 2)) {
        bnd_array_remove_swap(rich, array, at);
        twin->array[at] = twin->array[--twin->array_count];
    } else if (count <= after) {
        bnd_array_remove_range(rich, array, at, count);
        memmove(twin->array + at, twin->array + at + count, (after - count) * sizeof(size_t));
        twin->array_count -= count;
    }
}

static void twin_kill(struct model *model, struct twin *victim) {
    victim->killed = true;
    victim->cluster = NONE;
    struct twin *twin;
    FOR_EACH_TWIN(twin, model) {
        if (model->twins + twin->outer == victim && !twin->killed) {
            twin_kill(model, twin);
        }
    }
}

static void model_cluster(struct model *model, struct twin *first) {
    struct twin *twin;
    size_t dissolved = first->cluster;
    if (dissolved) {
        bnd_cluster_dissolve(first->object);
        FOR_EACH_TWIN(twin, model) {
            twin->cluster = twin->cluster == dissolved ? NONE : twin->cluster;
        }
        return;
    }
    void *members[40];
    size_t count = 1 + roll(model, roll(model, 4) ? 5 : 40);
    model->clusters++;
    for (size_t index = 0; index < count; index++) {
        twin = &model->twins[pick(model)];
        members[index] = twin->object;
        if (twin->object && !twin->cluster && !twin->permanent) {
            twin->cluster = model->clusters;
        }
    }
    bnd_cluster_create_from(members, count);
}

static void twin_toggle_root(struct model *model, struct twin *twin) {
    if (twin->rooted || twin->handle.id) {
        bnd_root_remove(twin->object);
        bnd_release(twin->handle);
        twin->rooted = false;
        twin->handle = (bnd_handle){0};
    } else if (roll(model, 30) == 0) {
        bnd_root_add(twin->object);
        twin->rooted = true;
    } else if (roll(model, 30) == 0) {
        twin->handle = bnd_weak_pin(twin->weak);
    }
}

static void twin_change(struct model *model, struct twin *twin) {
    size_t value = roll(model, 2) ? pick(model) : NONE;
    bnd_object *object = model->twins[value].object;
    size_t choice = roll(model, 100);
    if (choice < 45) {
        twin_store(model, twin, value);
    } else if (choice < 49 && twin->array) {
        twin->label_length = roll(model, LONGEST_LABEL + 1);
        bnd_set_string((Rich *)twin->object, label, label_of(twin->label_length));
    } else if (choice < 70 && twin->array) {
        twin_edit_array(model, twin, value);
    } else if (choice < 85) {
        twin_toggle_root(model, twin);
    } else if (choice < 90) {
        model->locals[choice % LOCALS] = object;
        model->local_twins[choice % LOCALS] = value;
    } else if (choice < 94) {
        bnd_table_put(model->table, twin->object, object);
        twin->table_value = value;
    } else if (choice < 98) {
        twin->outer = bnd_rename(twin->object, object, NULL) ? value : twin->outer;
    } else if (choice < 99) {
        model_cluster(model, twin);
    } else {
        bnd_kill(twin->object);
        twin_kill(model, twin);
    }
}

static void model_operate(struct model *model) {
    size_t population = model->options.population;
    struct twin *twin = &model->twins[1 + roll(model, population)];
    if (!twin->weak.id) {
        twin_create(model, twin);
        size_t holder = pick(model);
        twin_store(model, &model->twins[holder], (size_t)(twin - model->twins));
    } else if (is_visible(twin)) {
        twin_change(model, twin);
    }
    if (roll(model, 4 * population) == 0) {
        model_collect(model);
    } else if (model->options.steps && roll(model, population / 10) == 0) {
        model_step(model);
    } else if (roll(model, population / 4) == 0) {
        bnd_safepoint();
    }
}

const char *graph_model_run(struct model_options options) {
    BND_GUARD();
    struct model model = {options, options.seed,
                          bnd_calloc(options.population + 1, sizeof(struct twin)),
                          .table = bnd_table_new(BND_WEAK_KEYS)};
    BND_SCOPE(model.table, model.locals[0], model.locals[1], model.locals[2], model.locals[3]);
    for (size_t done = 0; done < options.operations && !model.failure; done++) {
        model_operate(&model);
    }
    struct twin *twin;
    FOR_EACH_TWIN(twin, &model) {
        if (!model.failure) {
            bnd_kill(bnd_weak_get(twin->weak));
            twin->killed = twin->weak.id;
        }
    }
    if (!model.failure) {
        model_collect(&model);
    }
    if (!model.failure) { // otherwise objects still point to the twins
        bnd_free(model.twins);
    }
    return model.failure;
}

static void *model_thread(void *options) {
    return (void *)graph_model_run(*(struct model_options *)options);
}

// Makes full cycles defer their scanning, also in the chunks that the models will share with it.
static Rich *ballast_new(void) {
    enum { COUNT = 24000, ENTRANCES = 600, SPACING = 8, STRIDE = 7919 };
    Plain **plains = bnd_malloc(COUNT * sizeof(void *));
    for (size_t index = 0; index < COUNT; index++) {
        plains[index] = bnd_new(Plain);
        for (size_t gap = 0; gap < SPACING; gap++) {
            bnd_new(Plain);
        }
    }
    Rich *ballast = bnd_new(Rich);
    for (size_t index = 0; index < COUNT; index++) {
        bnd_set(plains[index], fields[0], plains[(index + STRIDE) % COUNT]);
        bnd_set(plains[index], fields[1], plains[index * STRIDE % COUNT]);
        if (index < ENTRANCES) {
            bnd_refs_push(ballast, array, plains[index * STRIDE % COUNT]);
        }
    }
    bnd_free(plains);
    return ballast;
}

// Gives the class pockets, which the models' strings and arrays then move in and out of.
static void pockets_teach(void) {
    for (size_t turn = 0; turn < 6000; turn++) {
        Rich *rich = bnd_new(Rich);
        bnd_set_string(rich, label, label_of(20));
        bnd_array_resize(rich, array, 4);
    }
}

const char *graph_model_run_threads(struct model_options options, size_t thread_count) {
    bnd_option_set("markers", "3");
    pockets_teach();
    Rich *ballast = ballast_new();
    bnd_external_bytes_set(ballast, (size_t)64 << 20);
    bnd_handle handle = bnd_hold(ballast);
    bnd_collect();
    pthread_t threads[MOST_THREADS];
    struct model_options each[MOST_THREADS];
    for (size_t index = 0; index < thread_count; index++) {
        each[index] = options;
        each[index].seed = random_stream(options.seed, index);
        pthread_create(&threads[index], NULL, model_thread, &each[index]);
    }
    const char *failure = NULL;
    for (size_t index = 0; index < thread_count; index++) {
        void *result;
        pthread_join(threads[index], &result);
        failure = failure ? failure : result;
    }
    bnd_gc_stats stats;
    bnd_gc_stats_get(&stats);
    bnd_release(handle);
    return failure || stats.marker_threads == 2 ? failure : "marking was never parallel";
}
