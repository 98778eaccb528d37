// Classes at run time: defaults, casts and reflection. Include <binned/objects.h> instead.
#ifndef BND_OBJECTS_CLASS_H
#define BND_OBJECTS_CLASS_H

#include <binned/objects/types.h>

#ifdef __cplusplus
extern "C" {
#endif

// The bnd_class of a declared type.
#define BND_CLASS_OF(Type) (&Type##_bnd_class)

BND_API bnd_class *bnd_class_of(const void *object);
// Returns NULL with ENOENT if no class has this name.
BND_API bnd_class *bnd_class_find(const char *name);
BND_API const char *bnd_class_name(const bnd_class *cls);
// NULL for bnd_object.
BND_API bnd_class *bnd_class_parent(const bnd_class *cls);
// Of an instance, without its tail's items.
BND_API size_t bnd_class_size(const bnd_class *cls);
BND_API bool bnd_class_is_a(const bnd_class *cls, const bnd_class *ancestor);

// The class default object. Editing it changes the instances made later. NULL if memory ran out.
#define bnd_defaults(Type) ((Type *)bnd_class_defaults(BND_CLASS_OF(Type)))
BND_API void *bnd_class_defaults(bnd_class *cls);

// A subclass with the same fields and its own default object. It is collected once it has no
// instances or subclasses and nothing keeps its default object alive.
// Returns NULL with EEXIST if the name is taken, EINVAL if it is empty, or ENOMEM.
BND_API bnd_class *bnd_class_derive(bnd_class *parent, const char *name);

// Gives a default object's subobject another class. The new one keeps the name, the references to
// the old one, and the fields that had been changed from their defaults. Returns it, or NULL.
#define bnd_subobject_replace(owner, field, Type)                                         \
    ((void)sizeof(BND_PRIVATE_UPCAST(BND_PRIVATE_PLAIN((owner)->field), (Type *)0) == 0), \
     (Type *)bnd_private_subobject_replace(owner, BND_PRIVATE_SLOT((owner)->field),       \
                                           BND_CLASS_OF(Type)))

// Whether the object is an instance of the class or of a subclass. False for NULL.
#define bnd_is(Type, object) bnd_is_a(object, BND_CLASS_OF(Type))
// The object as a `Type *`, or NULL if it is not one.
#define bnd_cast(Type, object) ((Type *)bnd_private_cast(object, BND_CLASS_OF(Type)))
// The same, but stops the program if the object is of another class. NULL passes.
#define bnd_as(Type, object) ((Type *)bnd_private_as(object, BND_CLASS_OF(Type), BND_PRIVATE_SITE))

// Lists the fields, inherited ones first. Returns NULL past the last.
BND_API const bnd_field *bnd_class_field(const bnd_class *cls, size_t index);

// These take a path such as "health", "stats.speed" or "slots[2].item", and the address and size
// of a variable of the field's type. A string that was read belongs to the object.
// They return false with ENOENT (no such field), ERANGE (no such element), ENOMEM, or EINVAL
// (a wrong size or class, a native member, or a whole array or struct).
BND_API bool bnd_field_get(const void *object, const char *path, void *value, size_t size);
BND_API bool bnd_field_set(void *object, const char *path, const void *value, size_t size);
// How many elements an array field has, and 1 for any other field.
BND_API bool bnd_field_count(const void *object, const char *path, size_t *count);
// Resizes a growable array as bnd_array_resize does.
BND_API bool bnd_field_resize(void *object, const char *path, size_t count);

BND_API bool bnd_private_is_a(const void *object, const bnd_class *cls);
BND_API __attribute__((noreturn, cold)) void
bnd_private_cast_failed(const void *object, const bnd_class *cls, const char *site);
BND_API void *bnd_private_subobject_replace(void *owner, bnd_object **slot, bnd_class *cls);

static inline bool bnd_is_a(const void *object, const bnd_class *cls) {
    return object && (((const bnd_object *)object)->bnd_header.class_id ==
                          __atomic_load_n(&cls->bnd_state.id, __ATOMIC_RELAXED) ||
                      bnd_private_is_a(object, cls));
}

static inline void *bnd_private_cast(const void *object, const bnd_class *cls) {
    return bnd_is_a(object, cls) ? (void *)object : NULL;
}

static inline void *bnd_private_as(const void *object, const bnd_class *cls, const char *site) {
    if (object && !bnd_is_a(object, cls)) {
        bnd_private_cast_failed(object, cls, site);
    }
    return (void *)object;
}

#ifdef __cplusplus
}
#endif

#endif
