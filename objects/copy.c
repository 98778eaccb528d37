#include "objects/copy.h"

#include "objects/create.h"
#include "objects/hash.h"
#include "objects/place.h"

enum { FEW_PAIRS = 8 };

struct pair {
    const bnd_object *original;
    bnd_object *copy; // NULL if the original is left out
};

struct job {
    struct copier copier;
    struct pair *pairs; // the template first, and each outer before what it contains
    size_t count;
    size_t capacity;
    struct pair **index; // an open hash table of the pairs; NULL while they are few
    size_t index_mask;
    uint16_t flags; // that every copy gets
};

static bool job_add(bnd_object *original, void *context) {
    struct job *job = context;
    if (job->count == job->capacity) {
        bool moves_out = job->capacity == FEW_PAIRS; // of copy_create's own array
        struct pair *pairs = moves_out ? NULL : job->pairs;
        if (!vector_reserve(&pairs, &job->capacity, job->count + 1, sizeof *pairs)) {
            return false;
        }
        job->pairs = moves_out ? memcpy(pairs, job->pairs, FEW_PAIRS * sizeof *pairs) : pairs;
    }
    job->pairs[job->count++] = (struct pair){original, NULL};
    return true;
}

static struct pair **index_probe(const struct job *job, const bnd_object *original) {
    size_t at = hash_pair((uintptr_t)original, 1) & job->index_mask;
    while (job->index[at] && job->index[at]->original != original) {
        at = (at + 1) & job->index_mask;
    }
    return &job->index[at];
}

static bool job_index(struct job *job) {
    if (job->count <= FEW_PAIRS) {
        return true;
    }
    job->index_mask = ((size_t)4 << bits_highest(job->count)) - 1;
    job->index = bnd_calloc(job->index_mask + 1, sizeof(void *));
    for (size_t at = 0; job->index && at < job->count; at++) {
        *index_probe(job, job->pairs[at].original) = &job->pairs[at];
    }
    return job->index;
}

static const struct pair *job_find(const struct job *job, const bnd_object *original) {
    if (job->index) {
        return *index_probe(job, original);
    }
    for (size_t at = 0; at < job->count; at++) {
        if (job->pairs[at].original == original) {
            return &job->pairs[at];
        }
    }
    return NULL;
}

static bnd_object *job_remap(struct copier *copier, bnd_object *target) {
    const struct pair *pair = job_find(container_of(copier, struct job, copier), target);
    if (pair) {
        return pair->copy;
    }
    // A transient field takes its class's default, but must not share that object's own parts.
    bool foreign_part = copier->takes_default && object_has(target, BND_DEFAULT_OBJECT) &&
                        object_has(target, FLAG_HAS_OUTER);
    return foreign_part || object_has(target, BND_GARBAGE) ? NULL : target;
}

static size_t object_tail_count(const bnd_object *object) {
    const struct part *tail = type_of(object)->tail;
    return tail ? part_span(tail, object).count : 0;
}

// Applies the class's and the thread's standing orders. Of the default objects, they concern only
// those of derived classes, which could otherwise be collected.
static inline bool copy_root(const struct job *job, bnd_object *copy) {
    bool is_default = job->flags & BND_DEFAULT_OBJECT;
    if (is_default && !(object_is_class_default(copy) && type_of(copy)->derived)) {
        return true;
    }
    uint16_t flags = (type_of(copy)->hooks & HOOK_ROOTED && !is_default ? BND_ROOTED : 0) |
                     (mutator.permanent ? BND_PERMANENT : 0) | (mutator.load ? BND_LOADING : 0);
    if (mutator.load) {
        uintptr_t *cell = cell_make(spot_of(copy), COLUMN_LOADER);
        if (!cell || !vector_reserve(&mutator.loaded, &mutator.loaded_capacity,
                                     mutator.loaded_count + 1, sizeof(size_t))) {
            return false;
        }
        mutator.loaded[mutator.loaded_count++] = bnd_index(copy);
        store_release(cell, mutator.load);
    }
    if (flags) {
        object_root(copy, flags);
    }
    return true;
}

static bool job_allocate_inner(struct job *job, struct pair *pair) {
    const bnd_object *original = pair->original;
    bnd_object *outer = job_find(job, place_outer(original))->copy;
    if (!outer || object_has(original, BND_TRANSIENT | FLAG_UNFINISHED)) {
        return true;
    }
    uint16_t flags = job->flags | FLAG_HAS_OUTER | (object_flags(original) & BND_DEFAULT_SUBOBJECT);
    bnd_object *copy = object_allocate(type_of(original), object_tail_count(original), flags);
    if (!copy) {
        return false;
    }
    lock_take(LOCK_PLACES);
    bool placed = place_copy(copy, outer, place_of(original));
    lock_drop(LOCK_PLACES);
    if (!placed) {
        return object_abandon(copy);
    }
    pair->copy = copy;
    return copy_root(job, copy);
}

static bool job_build(struct job *job, const bnd_new_options *options) {
    bnd_object *top = job->pairs[0].copy;
    if ((options->outer || options->name) && !place_set(top, options->outer, options->name)) {
        return false;
    }
    if (!copy_root(job, top)) {
        return false;
    }
    for (size_t at = 1; at < job->count; at++) {
        if (!job_allocate_inner(job, &job->pairs[at])) {
            return false;
        }
    }
    const struct pair *end = job->pairs + job->count;
    for (const struct pair *pair = job->pairs; pair < end; pair++) {
        // Without any hook, the flag can go later with the other.
        if (pair->copy && type_of(pair->copy)->hooks) {
            object_flags_remove(pair->copy, FLAG_UNCONSTRUCTED);
            type_call(type_of(pair->original), CALL_CONSTRUCT, pair->copy);
        }
    }
    for (const struct pair *pair = job->pairs; pair < end; pair++) {
        if (pair->copy && !object_fill(pair->copy, pair->original, &job->copier)) {
            return false;
        }
    }
    return true;
}

// Parts finish before their outers, whose post_init hooks can then rely on them.
static void job_finish(const struct job *job, uint32_t flags) {
    size_t first = object_is_class_default(job->pairs[0].copy);
    for (size_t at = first; at < job->count; at++) {
        if (job->pairs[at].copy) {
            object_flags_remove(job->pairs[at].copy, FLAG_UNCONSTRUCTED | FLAG_UNFINISHED);
        }
    }
    if (flags) {
        bnd_flags_set(job->pairs[0].copy, flags);
    }
    for (size_t at = job->count; !(job->flags & BND_DEFAULT_OBJECT) && at-- > 0;) {
        if (job->pairs[at].copy) {
            type_call(type_of(job->pairs[at].copy), CALL_POST_INIT, job->pairs[at].copy);
        }
    }
}

static bnd_object *job_run(struct job *job, struct type *type, const bnd_new_options *options,
                           uint16_t flags) {
    const bnd_object *from = job->pairs[0].original;
    bnd_object *top = object_allocate(type, options->tail ? options->tail : object_tail_count(from),
                                      job->flags | flags);
    if (!top) {
        return NULL;
    }
    job->pairs[0].copy = top;
    if (flags & BND_DEFAULT_OBJECT) {
        type->defaults = top;
        spot_needs_finish(spot_of(top), 0);   // its class goes with it
        object_watch_set(top, WATCH_SCANNED); // so that the barrier sees it gain references
    }
    if (!job_build(job, options)) {
        return object_abandon(top);
    }
    job_finish(job, options->flags);
    return top;
}

bnd_object *copy_create(struct type *type, const bnd_object *from, const bnd_new_options *options,
                        uint16_t flags) {
    const uint16_t inherited = BND_DEFAULT_OBJECT | BND_ARCHETYPE;
    struct pair few[FEW_PAIRS];
    struct job job = {.copier.remap = job_remap,
                      .pairs = few,
                      .capacity = FEW_PAIRS,
                      .flags = (flags | options->flags) & inherited};
    if (options->outer) {
        object_check(options->outer, "bnd_new");
        job.flags |= object_flags(options->outer) & inherited;
    }
    if (object_is_gone(from) || object_is_gone(type_of(from)->defaults)) {
        return null_with(ECANCELED);
    }
    bnd_object *top = NULL;
    mutator.hooks++;
    bool gathered = place_of(from) ? place_tree_visit((bnd_object *)from, job_add, &job)
                                   : job_add((bnd_object *)from, &job);
    if (gathered && job_index(&job)) {
        top = job_run(&job, type, options, flags);
    }
    mutator.hooks--;
    if (job.pairs != few) {
        bnd_free(job.pairs);
        bnd_free(job.index);
    }
    return top;
}
