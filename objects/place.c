#include "objects/place.h"

#include "objects/hash.h"
#include "objects/object.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    SEPARATOR = '/',
    INDEX_SIGN = '#',
    FEW_INNERS = 8, // an outer's first ones, mostly subobjects, are searched instead of hashed
};

struct name {
    bnd_private_link link; // in the table of names
    size_t users;          // it is freed with the last
    struct place *bearer;  // NULL, or one that is found here instead of in the table of paths
    size_t length;
    char text[];
};

// Under LOCK_PLACES.
static struct hash names = {.keeps_buckets = true};
static struct hash paths = {.keeps_buckets = true}; // of places, by outer and name

static struct name *name_find(const char *text, size_t length, uint64_t hash) {
    for (bnd_private_link *link = hash_chain(&names, hash); link; link = link->next) {
        struct name *name = container_of(link, struct name, link);
        if (link->hash == hash && name->length == length && !memcmp(name->text, text, length)) {
            return name;
        }
    }
    return NULL;
}

static struct name *name_acquire(const char *text) {
    size_t length = (size_t)(strchrnul(text, SEPARATOR) - text);
    if (length == 0 || text[length]) {
        return null_with(EINVAL);
    }
    uint64_t hash = hash_text(text, length);
    struct name *name = name_find(text, length, hash);
    if (!name) {
        name = bnd_malloc(sizeof *name + length + 1);
        if (!name) {
            return NULL;
        }
        *name = (struct name){.length = length};
        memcpy(name->text, text, length + 1);
        hash_insert(&names, &name->link, hash);
        mutator_account((ptrdiff_t)(sizeof *name + length));
    }
    name->users++;
    return name;
}

static void name_release(struct name *name) {
    if (name && --name->users == 0) {
        mutator_account(-(ptrdiff_t)(sizeof *name + name->length));
        hash_remove(&names, &name->link);
        bnd_free(name);
    }
}

static uint64_t path_hash(const struct place *outer, const struct name *name) {
    return hash_pair((uintptr_t)outer, name->link.hash) | bit_at(WORD_BITS - 1); // never 0
}

static bool place_has_few_inners(const struct place *outer) {
    size_t count = 0;
    for (const struct place *inner = outer->first_inner; inner && count < FEW_INNERS;
         inner = inner->next) {
        count++;
    }
    return count < FEW_INNERS;
}

// An object that is gone keeps its name for messages, but no longer claims it.
static struct place *path_find(const struct place *outer, const struct name *name) {
    struct place *bearer = name->bearer;
    if (bearer && bearer->outer == outer && !object_is_gone(bearer->object)) {
        return bearer;
    }
    struct place *inner = outer ? outer->first_inner : NULL;
    for (size_t count = 0; inner && count < FEW_INNERS; count++, inner = inner->next) {
        if (inner->name == name && inner->object && !object_is_gone(inner->object)) {
            return inner;
        }
    }
    bool may_be_hashed = (inner || !outer) && paths.count;
    bnd_private_link *link = may_be_hashed ? hash_chain(&paths, path_hash(outer, name)) : NULL;
    for (; link; link = link->next) {
        struct place *place = container_of(link, struct place, link);
        if (place->outer == outer && place->name == name) {
            if (!object_is_gone(place->object)) {
                return place;
            }
            hash_remove(&paths, link);
        }
    }
    return NULL;
}

static struct place *place_make(bnd_object *object) {
    uintptr_t *cell = cell_make(spot_of(object), COLUMN_PLACE);
    if (!cell || *cell) {
        return cell ? (struct place *)*cell : NULL;
    }
    struct place *place = bnd_malloc(sizeof *place);
    if (place) {
        *place = (struct place){.object = object};
        store_release(cell, (uintptr_t)place);
        mutator_account(sizeof *place);
    }
    return place;
}

static void place_free_if_unused(struct place *place) {
    if (!place->object && !place->first_inner) {
        mutator_account(-(ptrdiff_t)sizeof *place);
        bnd_free(place);
    }
}

static void place_unlink(struct place *place) {
    if (place->link.hash) {
        hash_remove(&paths, &place->link);
        place->link.hash = 0;
    }
    if (place->name && place->name->bearer == place) {
        place->name->bearer = NULL;
    }
    name_release(place->name);
    struct place *outer = place->outer;
    if (outer) {
        (place->next ? place->next : outer->first_inner)->previous = place->previous;
        *(place == outer->first_inner ? &outer->first_inner : &place->previous->next) = place->next;
        place_free_if_unused(outer);
    }
}

static void place_link(struct place *place, struct place *outer, struct name *name) {
    store_release(&place->outer, outer);
    store_release(&place->name, name);
    place->next = NULL;
    if (name && !(outer && place_has_few_inners(outer))) {
        name->bearer ? hash_insert(&paths, &place->link, path_hash(outer, name))
                     : (void)(name->bearer = place);
    }
    if (outer && outer->first_inner) {
        place->previous = outer->first_inner->previous;
        place->previous->next = outer->first_inner->previous = place;
    } else if (outer) {
        outer->first_inner = place->previous = place;
    }
}

static bool place_contains(const struct place *place, const struct place *inner) {
    while (inner && inner != place && place->first_inner) {
        inner = inner->outer;
    }
    return inner == place;
}

// The outer is a reference like any other, as far as the collector goes.
static void outer_report(bnd_object *object, bnd_object *outer) {
    if (!outer) {
        object_flags_remove(object, FLAG_HAS_OUTER);
    } else if (!object_has(object, FLAG_HAS_OUTER)) {
        object_flags_add(object, FLAG_HAS_OUTER);
        object_make_traced(object);
    }
    bnd_barrier(object, outer);
    // An object without references may have been marked without a scan, and so is not watched.
    if (outer && object_watch(object) == WATCH_NONE && object_is_marked(object)) {
        log_append(outer, LOG_MARK);
    }
    if (outer && object_is_class_default(outer)) {
        type_defaults_link(type_of(outer));
    }
}

// Takes over the caller's use of `name` if it succeeds.
static bool place_move(bnd_object *object, bnd_object *outer, struct name *name) {
    if (object_is_gone(object) || (outer && object_is_gone(outer))) {
        return fail_with(ECANCELED);
    }
    struct place *place = place_make(object);
    struct place *outer_place = outer ? place_make(outer) : NULL;
    if (!place || (outer && !outer_place)) {
        return false;
    }
    if (place_contains(place, outer_place)) {
        return fail_with(ELOOP);
    }
    const struct place *namesake = name ? path_find(outer_place, name) : NULL;
    if (namesake && namesake != place) {
        return fail_with(EEXIST);
    }
    place_unlink(place);
    place_link(place, outer_place, name);
    outer_report(object, outer);
    return true;
}

static bool place_move_or_release(bnd_object *object, bnd_object *outer, struct name *name) {
    bool moved = place_move(object, outer, name);
    if (!moved) {
        name_release(name);
    }
    return moved;
}

bool place_set(bnd_object *object, bnd_object *outer, const char *name) {
    lock_take(LOCK_PLACES);
    struct name *interned = name ? name_acquire(name) : NULL;
    bool moved = (interned || !name) && place_move_or_release(object, outer, interned);
    lock_drop(LOCK_PLACES);
    return moved;
}

bool place_set_like(bnd_object *object, bnd_object *outer, const bnd_object *original) {
    lock_take(LOCK_PLACES);
    struct name *name = place_of(original)->name;
    if (name) {
        name->users++;
    }
    bool moved = place_move_or_release(object, outer, name);
    lock_drop(LOCK_PLACES);
    return moved;
}

// Nothing can know of the copies yet, and the original's name was unique, so no check is needed.
bool place_copy(bnd_object *copy, bnd_object *outer, const struct place *original) {
    struct place *outer_place = place_make(outer);
    struct place *place = outer_place ? place_make(copy) : NULL;
    if (!place) {
        return false;
    }
    if (original->name) {
        original->name->users++;
    }
    place_link(place, outer_place, original->name);
    object_make_traced(copy);
    bnd_barrier(copy, outer);
    if (object_is_class_default(outer)) {
        type_defaults_link(type_of(outer));
    }
    return true;
}

void places_trim(void) {
    hash_trim(&names);
    hash_trim(&paths);
}

void place_release(struct place *place) {
    place_unlink(place);
    place->object = NULL;
    place_free_if_unused(place);
}

static bool place_is_gone(const struct place *place) {
    return !place->object || object_is_gone(place->object);
}

// The place after all that `place` contains, without leaving `top`.
static struct place *place_skip(struct place *place, const struct place *top) {
    while (place != top && !place->next) {
        place = place->outer;
    }
    return place == top ? NULL : place->next;
}

bool place_tree_visit(bnd_object *top, bool (*visit)(bnd_object *object, void *context),
                      void *context) {
    lock_take(LOCK_PLACES);
    bool going = visit(top, context);
    const struct place *top_place = place_of(top);
    for (struct place *place = top_place ? top_place->first_inner : NULL; going && place;) {
        bool present = !place_is_gone(place);
        going = !present || visit(place->object, context);
        place = present && place->first_inner ? place->first_inner : place_skip(place, top_place);
    }
    lock_drop(LOCK_PLACES);
    return going;
}

const char *bnd_name(const void *object) {
    object_check(object, "bnd_name");
    const struct place *place = place_of(object);
    const struct name *name = place ? load_acquire(&place->name) : NULL;
    return name ? name->text : NULL;
}

void *bnd_outer(const void *object) {
    object_check(object, "bnd_outer");
    return place_outer(object);
}

bool bnd_rename(void *object, void *outer, const char *name) {
    object_check(object, "bnd_rename");
    if (object_is_class_default(object)) {
        return fail_with(EINVAL);
    }
    if (!place_set(object, outer, name)) {
        return false;
    }
    if (outer && object_has(outer, BND_ARCHETYPE)) {
        bnd_flags_set(object, BND_ARCHETYPE);
    }
    return true;
}

void *bnd_next_inner(const void *outer, const void *previous) {
    object_check(outer, "bnd_next_inner");
    lock_take(LOCK_PLACES);
    const struct place *place = place_of(previous ? previous : outer);
    if (place) {
        place = previous ? place->next : place->first_inner;
    }
    while (place && !(place->object && object_expose(place->object))) {
        place = place->next;
    }
    lock_drop(LOCK_PLACES);
    return place ? place->object : NULL;
}

// Resolves "Class#index".
static bnd_object *step_find_unnamed(const bnd_object *outer, const char *text, size_t length) {
    const char *sign = memrchr(text, INDEX_SIGN, length);
    char *end = NULL;
    bnd_object *object = sign ? bnd_at(strtoull(sign + 1, &end, 10)) : NULL;
    if (!object || end == sign + 1 || end != text + length || place_outer(object) != outer) {
        return NULL;
    }
    const char *class_name = type_name_of(object);
    size_t class_length = (size_t)(sign - text);
    bool same = strlen(class_name) == class_length && !memcmp(class_name, text, class_length);
    return same ? object : NULL;
}

static bnd_object *step_find(const bnd_object *outer, const char *text, size_t length) {
    const struct place *outer_place = outer ? place_of(outer) : NULL;
    const struct name *name = name_find(text, length, hash_text(text, length));
    const struct place *place =
        name && (outer_place || !outer) ? path_find(outer_place, name) : NULL;
    if (!place) {
        return step_find_unnamed(outer, text, length);
    }
    return object_expose(place->object) ? place->object : NULL;
}

void *bnd_find(const void *outer, const char *path) {
    bnd_object *found = NULL;
    lock_take(LOCK_PLACES);
    while (path && *path) {
        size_t length = (size_t)(strchrnul(path, SEPARATOR) - path);
        if (length) {
            outer = found = step_find(outer, path, length);
        }
        path = !length ? path + 1 : found ? path + length : NULL;
    }
    lock_drop(LOCK_PLACES);
    return found ? found : null_with(ENOENT);
}

// Writes text that ends at `end` in a path, leaving out what lies past the buffer.
static size_t path_prepend(char *buffer, size_t size, size_t end, const char *text) {
    size_t start = end - strlen(text);
    if (start < size) {
        memcpy(buffer + start, text, size_min(end, size) - start);
    }
    return start;
}

// Writes the path so that it ends at `end`, and returns where it starts.
static size_t path_write(const bnd_object *object, char *buffer, size_t size, size_t end) {
    for (; object; object = place_outer(object)) {
        const char *name = bnd_name(object);
        if (!name) {
            char index[sizeof "#18446744073709551615"];
            snprintf(index, sizeof index, "%c%zu", INDEX_SIGN, bnd_index(object));
            end = path_prepend(buffer, size, end, index);
        }
        end = path_prepend(buffer, size, end, name ? name : type_name_of(object));
        if (place_outer(object)) {
            end = path_prepend(buffer, size, end, (const char[]){SEPARATOR, '\0'});
        }
    }
    return end;
}

size_t bnd_path(const void *object, char *buffer, size_t size) {
    lock_take(LOCK_PLACES);
    size_t length = SIZE_MAX - path_write(object, buffer, 0, SIZE_MAX);
    if (size) {
        path_write(object, buffer, size, length);
        buffer[size_min(length, size - 1)] = '\0';
    }
    lock_drop(LOCK_PLACES);
    return length;
}
