// A cluster is marked a run at a time: one OR for up to 64 members, then the objects outside the
// cluster that they refer to. A store into a member makes only its own run work that list out
// again.
#include "gc/cluster.h"

#include "gc/cycle.h"
#include "gc/task.h"
#include "objects/object.h"
#include "objects/place.h"

#include <binned/objects/roots.h>

enum {
    RUNS_PER_SLICE = 32,
    RECENT_TARGETS = 8, // how far back a run looks for a duplicate in its list
    NO_VERSION = 0,
};

// The members of one cluster within one bitmap word.
struct run {
    struct spot spot;
    uint64_t members; // 0 once all have left, and `spot` is then stale
    uint64_t version; // the cluster's when `outside` was worked out, or NO_VERSION
    bnd_object **outside;
    size_t outside_count;
    struct cluster *cluster;
    struct run *next; // in the same word
};

struct cluster {
    struct run **runs;
    size_t run_count;
    size_t run_capacity;
    uint64_t version;    // rises when a member leaves, since references to it then lead outside
    uint64_t reached_in; // the value of cycle.full_count when it was last marked
    uint64_t born_in;    // the value of heap.cycle when it was made
    uint64_t search;     // the last one that visited the members
    bool has_empty_runs;
    bool dissolved;
    struct cluster *next;     // in the list of all
    struct cluster *next_new; // in the list of those that are yet to be marked once
};

// Under LOCK_CLUSTERS.
static struct {
    struct cluster *first;
    struct cluster *first_new;
    struct cluster **sweep; // where the sweep goes on, or NULL
    size_t count;           // of those that are not dissolved
} clusters;

static struct cluster permanent = {.version = NO_VERSION + 1};

static struct run *run_of(const bnd_object *member) {
    struct spot spot = spot_of(member);
    struct run *run = annex_find(spot)->runs;
    while (!(run->members & bit_at(spot.bit))) {
        run = run->next;
    }
    return run;
}

static void run_visit(const struct run *run, void (*visit)(bnd_object *object, void *context),
                      void *context) {
    for (uint64_t bits = run->members; bits; bits &= bits - 1) {
        visit(chunk_object(run->spot.chunk, run->spot.word, bits_lowest(bits)), context);
    }
}

static void run_remove_members(struct run *run, uint64_t members) {
    if (run->members && !(run->members &= ~members)) {
        struct run **position = &annex_find(run->spot)->runs;
        while (*position != run) {
            position = &(*position)->next;
        }
        *position = run->next;
        run->cluster->has_empty_runs = true;
    }
}

static void run_free(struct run *run) {
    run_remove_members(run, UINT64_MAX);
    bnd_free(run->outside);
    bnd_free(run);
}

static struct run *run_make(struct cluster *cluster, struct spot spot) {
    struct annex *annex = annex_make(spot);
    struct run *run = annex ? annex->runs : NULL;
    while (run && run->cluster != cluster) {
        run = run->next;
    }
    if (!run && annex &&
        vector_reserve(&cluster->runs, &cluster->run_capacity, cluster->run_count + 1,
                       sizeof(void *)) &&
        (run = bnd_malloc(sizeof *run))) {
        *run = (struct run){.spot = spot, .cluster = cluster, .next = annex->runs};
        annex->runs = cluster->runs[cluster->run_count++] = run;
    }
    return run;
}

static bool cluster_add(struct cluster *cluster, bnd_object *object) {
    struct spot spot = spot_of(object);
    struct run *run = run_make(cluster, spot);
    if (!run) {
        return false;
    }
    run->members |= bit_at(spot.bit);
    run->version = NO_VERSION;
    object_make_traced(object);
    object_flags_add(object, BND_CLUSTERED);
    return true;
}

// Works out a run's list of outside objects.
struct survey {
    bnd_tracer tracer;
    struct run *run;
    size_t capacity; // of run->outside
    bool failed;     // the members must then be scanned one by one
};

static void survey_note(struct survey *survey, bnd_object *target) {
    struct run *run = survey->run;
    if (!target || survey->failed) {
        return;
    }
    survey->failed = object_has(target, BND_GARBAGE);
    if (object_has(target, BND_PERMANENT)
            ? run->cluster == &permanent
            : object_has(target, BND_CLUSTERED) && run_of(target)->cluster == run->cluster) {
        return;
    }
    for (size_t back = 1; back <= size_min(run->outside_count, RECENT_TARGETS); back++) {
        if (run->outside[run->outside_count - back] == target) {
            return;
        }
    }
    if (vector_reserve(&run->outside, &survey->capacity, run->outside_count + 1, sizeof(void *))) {
        run->outside[run->outside_count++] = target;
    } else {
        survey->failed = true;
    }
}

static void survey_visit(bnd_tracer *tracer, bnd_object **slot) {
    survey_note(container_of(tracer, struct survey, tracer), load_relaxed(slot));
}

static bool object_has_long_sequence(const bnd_object *object) {
    const struct layout *layout = &type_of(object)->layout;
    for (size_t index = 0; index < layout->count; index++) {
        const struct part *part = &layout->parts[index];
        if (part->element && part->element->has_references &&
            part_span(part, object).count > SLICE_LENGTH) {
            return true;
        }
    }
    return false;
}

static void survey_member(bnd_object *member, void *context) {
    struct survey *survey = context;
    const struct type *type = type_of(member);
    // What a trace hook or a weak table keeps alive can change without a store. And a survey cannot
    // stop halfway, so a step leaves long arrays to the marker.
    survey->failed |= type->hooks & HOOK_TRACE || object_has(member, FLAG_TABLE_KEY) ||
                      (type->irregular && cycle.budget && cycle.budget->deadline &&
                       object_has_long_sequence(member));
    if (!survey->failed) {
        layout_visit(&type->layout, member, &survey->tracer);
        survey_note(survey, object_class_anchor(member));
        survey_note(survey, object_has(member, FLAG_HAS_OUTER) ? place_outer(member) : NULL);
    }
}

static void run_survey(struct run *run) {
    struct survey survey = {{survey_visit}, run, run->outside_count, false};
    run->outside_count = 0;
    fetch_and(&annex_find(run->spot)->changed, ~run->members);
    run_visit(run, survey_member, &survey);
    run->version = survey.failed ? NO_VERSION : run->cluster->version;
}

// Returns false if the list is out of date, or names a killed object. Neighbouring runs mostly name
// the same object, which `*last_kept` remembers.
static bool run_mark_outside(struct marker *marker, const struct run *run, bnd_object **last_kept) {
    if (run->version != run->cluster->version ||
        load_relaxed(&annex_find(run->spot)->changed) & run->members) {
        return false;
    }
    for (size_t index = 0; index < run->outside_count; index++) {
        bnd_object *target = run->outside[index];
        if (target == *last_kept) {
            continue;
        }
        if (object_is_killed(target, chunk_of(target))) {
            return false;
        }
        marker_keep(marker, *last_kept = target);
    }
    marker->work += run->outside_count + 1;
    return true;
}

static void member_scan(bnd_object *member, void *marker) {
    marker_scan(marker, member);
}

static void runs_mark(struct marker *marker, const struct task *task, size_t from, size_t to) {
    const struct cluster *cluster = task->subject;
    bnd_object *last_kept = NULL;
    for (size_t index = from; index < to; index++) {
        __builtin_prefetch(cluster->runs[index]);
    }
    for (size_t index = from; index < to; index++) {
        struct run *run = cluster->runs[index];
        if (!run->members) {
            continue;
        }
        marks_add(marker, spot_word(run->spot, BITMAP_MARKED), run->members);
        if (!run_mark_outside(marker, run, &last_kept)) {
            run_visit(run, member_scan, marker);
            run_survey(run);
        }
    }
}

static size_t runs_count(const struct task *task) {
    return ((const struct cluster *)task->subject)->run_count;
}

static void cluster_mark(struct marker *marker, struct cluster *cluster) {
    if (load_relaxed(&cluster->reached_in) != cycle.full_count &&
        __atomic_exchange_n(&cluster->reached_in, cycle.full_count, __ATOMIC_RELAXED) !=
            cycle.full_count) {
        task_start(marker,
                   (struct task){runs_count, runs_mark, RUNS_PER_SLICE, .subject = cluster});
    }
}

void cluster_reach(struct marker *marker, bnd_object *member) {
    if (!object_has(member, BND_PERMANENT)) {
        cluster_mark(marker, run_of(member)->cluster);
    }
}

bool permanent_adopt(bnd_object *object) {
    return object_has(object, BND_CLUSTERED) || cluster_add(&permanent, object);
}

void permanent_mark(struct marker *marker) {
    cluster_mark(marker, &permanent);
}

// Runs that are marked already did not follow their references to this object, so a cycle that is
// marking must keep it.
static void member_release(bnd_object *member, void *unused) {
    (void)unused;
    object_flags_remove(member, BND_CLUSTERED);
    if (heap.stage == STAGE_MARKING) {
        log_append(member, LOG_SCAN);
    }
}

void cluster_condemn(bnd_object *object) {
    lock_take(LOCK_CLUSTERS);
    if (object_has(object, BND_CLUSTERED | BND_PERMANENT)) {
        struct run *run = object_has(object, BND_CLUSTERED) ? run_of(object) : NULL;
        (run ? run->cluster : &permanent)->version++;
        if (run) {
            run_remove_members(run, bit_at(spot_of(object).bit));
        }
        member_release(object, NULL);
    }
    // Under the lock, so that no cluster can take the object in between.
    object_condemn(object);
    lock_drop(LOCK_CLUSTERS);
}

static void cluster_empty(struct cluster *cluster) {
    for (size_t index = 0; index < cluster->run_count; index++) {
        run_visit(cluster->runs[index], member_release, NULL);
        run_free(cluster->runs[index]);
    }
    cluster->run_count = 0;
}

static void member_watch(bnd_object *member, void *unused) {
    (void)unused;
    if (object_watch(member) == WATCH_NONE) {
        object_watch_set(member, WATCH_SCANNED);
    }
}

static bool cluster_fill(struct cluster *cluster, void *const *objects, size_t count) {
    for (size_t index = 0; index < count; index++) {
        bnd_object *object = objects[index];
        if (object && !object_has(object, BND_CLUSTERED | BND_PERMANENT | BND_DEFAULT_OBJECT) &&
            !object_is_gone(object) && !cluster_add(cluster, object)) {
            cluster_empty(cluster);
            return false;
        }
    }
    for (size_t index = 0; index < cluster->run_count; index++) {
        run_visit(cluster->runs[index], member_watch, NULL);
        run_survey(cluster->runs[index]);
    }
    return true;
}

bool bnd_cluster_create_from(void *const *objects, size_t count) {
    for (size_t index = 0; index < count; index++) {
        if (objects[index]) {
            object_check_exists(objects[index], "bnd_cluster_create");
        }
    }
    struct cluster *cluster = bnd_malloc(sizeof *cluster);
    if (!cluster) {
        return false;
    }
    *cluster = (struct cluster){.version = NO_VERSION + 1, .reached_in = UINT64_MAX};
    lock_take(LOCK_CLUSTERS);
    bool filled = cluster_fill(cluster, objects, count);
    if (cluster->run_count) {
        cluster->born_in = heap.cycle;
        cluster->next = clusters.first;
        cluster->next_new = clusters.first_new;
        clusters.first = clusters.first_new = cluster;
        clusters.count++;
    } else {
        bnd_free(cluster->runs);
        bnd_free(cluster);
    }
    lock_drop(LOCK_CLUSTERS);
    return filled;
}

struct gathering {
    void **objects;
    size_t count;
    size_t capacity;
};

static bool gathering_add(bnd_object *object, void *context) {
    struct gathering *found = context;
    if (!vector_reserve(&found->objects, &found->capacity, found->count + 1, sizeof(void *))) {
        return false;
    }
    found->objects[found->count++] = object;
    return true;
}

bool bnd_cluster_create(void *outer) {
    object_check_alive(outer, "bnd_cluster_create");
    struct gathering found = {0};
    bool created = place_tree_visit(outer, gathering_add, &found) &&
                   bnd_cluster_create_from(found.objects, found.count);
    bnd_free(found.objects);
    return created;
}

static bool object_is_in_cluster(const bnd_object *object) {
    return (object_flags(object) & (BND_CLUSTERED | BND_PERMANENT)) == BND_CLUSTERED &&
           !object_is_dead(object);
}

// The record stays until the next full cycle, because a task or a list may point to it.
void bnd_cluster_dissolve(void *member) {
    object_check(member, "bnd_cluster_dissolve");
    lock_take(LOCK_CLUSTERS);
    if (object_is_in_cluster(member)) {
        struct cluster *cluster = run_of(member)->cluster;
        cluster_empty(cluster);
        cluster->dissolved = true;
        clusters.count--;
    }
    lock_drop(LOCK_CLUSTERS);
}

void cluster_visit_once(bnd_object *object, uint64_t search,
                        void (*visit)(bnd_object *member, void *context), void *context) {
    struct cluster *cluster = object_is_in_cluster(object) ? run_of(object)->cluster : NULL;
    if (cluster && cluster->search != search) {
        cluster->search = search;
        for (size_t index = 0; index < cluster->run_count; index++) {
            run_visit(cluster->runs[index], visit, context);
        }
    }
}

// Some of a new cluster's members may be marked already, so all of them must be.
bool clusters_feed_new(struct marker *marker) {
    struct cluster *cluster = clusters.first_new;
    if (cluster) {
        clusters.first_new = cluster->next_new;
        cluster_mark(marker, cluster);
    }
    return cluster;
}

void clusters_forget_new(void) {
    clusters.first_new = NULL;
}

static void cluster_drop_empty_runs(struct cluster *cluster) {
    if (!cluster->has_empty_runs) {
        return;
    }
    size_t kept = 0;
    for (size_t index = 0; index < cluster->run_count; index++) {
        struct run *run = cluster->runs[index];
        if (run->members) {
            cluster->runs[kept++] = run;
        } else {
            run_free(run);
        }
    }
    cluster->run_count = kept;
    cluster->has_empty_runs = false;
    if (!kept) {
        bnd_free(cluster->runs);
        cluster->runs = NULL;
        cluster->run_capacity = 0;
    }
}

// Frees one run of a dead cluster, or the cluster itself, or moves on past a live one.
static void cluster_sweep_piece(struct cluster *cluster) {
    if (cluster->reached_in == cycle.full_count || cluster->born_in == heap.cycle) {
        cluster_drop_empty_runs(cluster);
        clusters.sweep = &cluster->next;
    } else if (cluster->run_count) {
        run_free(cluster->runs[--cluster->run_count]);
    } else {
        clusters.count -= !cluster->dissolved;
        *clusters.sweep = cluster->next;
        bnd_free(cluster->runs);
        bnd_free(cluster);
    }
}

bool clusters_sweep_step(struct budget *budget) {
    if (!clusters.sweep) {
        clusters.sweep = &clusters.first;
        cluster_drop_empty_runs(&permanent);
    }
    while (*clusters.sweep) {
        cluster_sweep_piece(*clusters.sweep);
        if (budget_tick(budget)) {
            return false;
        }
    }
    clusters.sweep = NULL;
    return true;
}

size_t clusters_count(void) {
    lock_take(LOCK_CLUSTERS);
    size_t count = clusters.count;
    lock_drop(LOCK_CLUSTERS);
    return count;
}
