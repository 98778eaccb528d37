#include "objects/class.h"

#include "objects/hash.h"
#include "objects/object.h"

static struct hash names; // of classes, under LOCK_CLASSES

static const bnd_struct *root_describe(void) {
    static const bnd_struct root = {
        .name = "bnd_object", .size = sizeof(bnd_object), .alignment = __alignof__(bnd_object)};
    return &root;
}

bnd_class bnd_object_bnd_class = {.bnd_name = "bnd_object", .bnd_describe = root_describe};

__attribute__((constructor(101))) static void root_list(void) {
    bnd_private_class_list(&bnd_object_bnd_class);
}

void bnd_private_class_list(bnd_class *cls) {
    lock_take(LOCK_CLASSES);
    hash_remove(&names, &cls->bnd_state.link);
    hash_insert(&names, &cls->bnd_state.link, hash_text(cls->bnd_name, strlen(cls->bnd_name)));
    lock_drop(LOCK_CLASSES);
}

void bnd_private_class_unlist(bnd_class *cls) {
    lock_take(LOCK_CLASSES);
    hash_remove(&names, &cls->bnd_state.link);
    lock_drop(LOCK_CLASSES);
}

void classes_unlist_between(uintptr_t start, uintptr_t end) {
    lock_take(LOCK_CLASSES);
    for (size_t bucket = 0; bucket < HASH_FIRST_BUCKETS + names.added_buckets; bucket++) {
        for (bnd_private_link *link = hash_chain(&names, bucket); link; link = link->next) {
            uintptr_t hooks = (uintptr_t)container_of(link, bnd_class, bnd_state.link)->bnd_hooks;
            if (hooks >= start && hooks < end) {
                hash_remove(&names, link);
            }
        }
    }
    lock_drop(LOCK_CLASSES);
}

static bool object_is_present(const bnd_object *object) {
    return !object_is_gone(object);
}

// A derived class counts only if its default object passes the test.
static bnd_class *class_find(const char *name, bool (*test)(const bnd_object *defaults)) {
    bnd_class *found = NULL;
    lock_take(LOCK_CLASSES);
    uint64_t hash = name ? hash_text(name, strlen(name)) : 0;
    bnd_private_link *link = name ? hash_chain(&names, hash) : NULL;
    for (; link && !found; link = link->next) {
        bnd_class *cls = container_of(link, bnd_class, bnd_state.link);
        if (link->hash == hash && strcmp(cls->bnd_name, name) == 0 &&
            (!cls->bnd_state.runtime_parent || test(cls->bnd_state.defaults))) {
            found = cls;
        }
    }
    lock_drop(LOCK_CLASSES);
    return found ? found : null_with(ENOENT);
}

bnd_class *bnd_class_find(const char *name) {
    return class_find(name, object_expose);
}

static bnd_class *class_derive_locked(bnd_class *parent, const char *name) {
    if (class_find(name, object_is_present)) {
        return null_with(EEXIST);
    }
    size_t name_size = strlen(name) + 1;
    bnd_class *cls = bnd_calloc(1, sizeof *cls + name_size);
    if (!cls) {
        return NULL;
    }
    cls->bnd_name = memcpy(cls + 1, name, name_size);
    cls->bnd_state.runtime_parent = parent;
    return type_build(cls) ? cls : NULL; // which frees the handle if it fails
}

bnd_class *bnd_class_derive(bnd_class *parent, const char *name) {
    if (!parent || !name || !*name) {
        return null_with(EINVAL);
    }
    BND_GUARD(); // before the lock, as in type_build
    lock_take(LOCK_CLASSES);
    bnd_class *cls = class_derive_locked(parent, name);
    lock_drop(LOCK_CLASSES);
    return cls;
}

const bnd_struct *class_declaration(const bnd_class *cls) {
    while (cls->bnd_state.runtime_parent) {
        cls = cls->bnd_state.runtime_parent;
    }
    return cls->bnd_describe();
}

bnd_class *bnd_class_of(const void *object) {
    object_check(object, "bnd_class_of");
    return type_of(object)->handle;
}

const char *bnd_class_name(const bnd_class *cls) {
    return cls->bnd_name;
}

bnd_class *bnd_class_parent(const bnd_class *cls) {
    bnd_class *parent = cls->bnd_state.runtime_parent;
    return parent ? parent : cls->bnd_describe()->parent;
}

size_t bnd_class_size(const bnd_class *cls) {
    return class_declaration(cls)->size;
}

bool bnd_class_is_a(const bnd_class *cls, const bnd_class *ancestor) {
    const struct type *type = type_find(cls);
    const struct type *ancestor_type = type_find(ancestor);
    if (type && ancestor_type) {
        return type_is_a(type, ancestor_type);
    }
    while (cls && cls != ancestor) {
        cls = bnd_class_parent(cls);
    }
    return cls;
}

void *bnd_class_defaults(bnd_class *cls) {
    const struct type *type = type_get(cls);
    if (!type) {
        return NULL;
    }
    if (object_is_gone(type->defaults)) {
        return null_with(ECANCELED);
    }
    object_shade(type->defaults);
    return type->defaults;
}

// Lowers `*index` by the number of fields passed over.
static const bnd_field *declaration_field(const bnd_struct *declaration, size_t *index) {
    const bnd_field *inherited =
        declaration->parent ? declaration_field(class_declaration(declaration->parent), index)
                            : NULL;
    if (inherited) {
        return inherited;
    }
    if (*index < declaration->field_count) {
        return &declaration->fields[*index];
    }
    *index -= declaration->field_count;
    return NULL;
}

const bnd_field *bnd_class_field(const bnd_class *cls, size_t index) {
    return declaration_field(class_declaration(cls), &index);
}

bool bnd_private_is_a(const void *object, const bnd_class *cls) {
    object_check(object, "a cast");
    const struct type *ancestor = type_find(cls);
    return ancestor && type_is_a(type_of(object), ancestor);
}

void bnd_private_cast_failed(const void *object, const bnd_class *cls, const char *site) {
    bnd_private_fail("%s: an object of class %s cannot be cast to %s", site, type_name_of(object),
                     cls->bnd_name);
}
