// Declaring classes. Include <binned/objects.h> instead.
//
//     BND_CLASS(Enemy, bnd_object,            // in a header or a source file
//               BND_VALUE(int, health, 100),
//               BND_ARRAY(BND_REF(Enemy, allies)));
//     BND_DEFINE(Enemy, .post_init = enemy_spawn); // in one source file
#ifndef BND_OBJECTS_DECLARE_H
#define BND_OBJECTS_DECLARE_H

#include <binned/objects/types.h>

// Declares the type `Name`: its parent as the member `base`, then up to 256 fields.
#define BND_CLASS(Name, Parent, ...)                                                            \
    BND_PRIVATE_FORWARD(Name)                                                                   \
    BND_PRIVATE_LINEAGE(Name, Parent)                                                           \
    BND_PRIVATE_DECLARE(Name, &Parent##_bnd_class, BND_PRIVATE_FIRST_MEMBER(Name, Parent base), \
                        __VA_ARGS__)

// Declares a struct for use with BND_NESTED.
#define BND_STRUCT(Name, ...) \
    typedef struct Name Name; \
    BND_PRIVATE_DECLARE(Name, NULL, , __VA_ARGS__)

// Defines a class, with any of the members of BND_PRIVATE_HOOKS as designated initializers.
#define BND_DEFINE(Name, ...)                                                                      \
    static const struct Name##_bnd_hook_set {                                                      \
        BND_PRIVATE_HOOKS(Name)                                                                    \
    } Name##_bnd_hooks = {__VA_ARGS__};                                                            \
    bnd_class Name##_bnd_class = {#Name, Name##_bnd_struct, &Name##_bnd_hooks, BND_PRIVATE_EMPTY}; \
    __attribute__((constructor(101))) static void Name##_bnd_load(void) {                          \
        bnd_private_class_list(&Name##_bnd_class);                                                 \
    }                                                                                              \
    __attribute__((destructor(101))) static void Name##_bnd_unload(void) {                         \
        bnd_private_class_unlist(&Name##_bnd_class);                                               \
    }                                                                                              \
    static_assert(sizeof(Name) >= sizeof(bnd_object), "BND_DEFINE is for classes")

// Creation hooks run from the base class down, destruction hooks from the subclass up.
#define BND_PRIVATE_HOOKS(Self)                                                        \
    /* Edits the default object, once. Subclasses inherit the result. */               \
    void (*defaults)(struct Self * self) BND_PRIVATE_OPTIONAL;                         \
    /* Sets up native members. To fail the creation, call bnd_kill(self). */           \
    void (*construct)(struct Self * self) BND_PRIVATE_OPTIONAL;                        \
    /* Copies native members from the template. Returning false fails the creation. */ \
    bool (*copy)(struct Self * self, const struct Self *from) BND_PRIVATE_OPTIONAL;    \
    /* Sees the finished object. */                                                    \
    void (*post_init)(struct Self * self) BND_PRIVATE_OPTIONAL;                        \
    /* Calls bnd_trace on each reference in native members, and does nothing else. */  \
    void (*trace)(struct Self * self, bnd_tracer * tracer) BND_PRIVATE_OPTIONAL;       \
    /* The object is dead, but all that it refers to is still whole. */                \
    void (*begin_destroy)(struct Self * self) BND_PRIVATE_OPTIONAL;                    \
    /* Returning false puts finish_destroy off until a later step. */                  \
    bool (*ready_to_finish)(struct Self * self) BND_PRIVATE_OPTIONAL;                  \
    /* Releases native members. */                                                     \
    void (*finish_destroy)(struct Self * self) BND_PRIVATE_OPTIONAL;                   \
    /* Makes every instance a root from its creation. */                               \
    bool rooted BND_PRIVATE_OPTIONAL;

// Fields. A last argument, where allowed, is the default: a constant or a list in braces.

// Bytes that are copied as they are: a number, an enum, a plain struct, a C array.
#define BND_VALUE(Type, name, ...) BND_PRIVATE_FIELD(BND_KIND_VALUE, Type, name, __VA_ARGS__)
// A pointer to something that is not an object, such as a function or static data.
#define BND_POINTER(Type, name, ...) BND_PRIVATE_FIELD(BND_KIND_POINTER, Type, name, __VA_ARGS__)
// Text that the object owns, or NULL. Read it as a `const char *`; write it with bnd_set_string.
#define BND_STRING(name, ...) BND_PRIVATE_FIELD(BND_KIND_STRING, const char *, name, __VA_ARGS__)
// Keeps an instance of `Class` alive. Read it as a `Class *`; write it with bnd_set.
#define BND_REF(Class, name) BND_PRIVATE_FIELD(BND_KIND_REF, Class, name, )
// A bnd_weak.
#define BND_WEAK(name) BND_PRIVATE_FIELD(BND_KIND_WEAK, bnd_weak, name, )
// A reference to a part that every instance gets its own copy of.
#define BND_SUBOBJECT(Class, name) BND_PRIVATE_FIELD(BND_KIND_SUBOBJECT, Class, name, )
// A struct declared with BND_STRUCT.
#define BND_NESTED(Struct, name) BND_PRIVATE_FIELD(BND_KIND_NESTED, Struct, name, )
// A member that starts zeroed, is never copied, and belongs to the class's hooks.
#define BND_NATIVE(Type, name) BND_PRIVATE_FIELD(BND_KIND_NATIVE, Type, name, )

// These wrap a field.

// A growable array with the members `items`, `count` and `capacity`.
#define BND_ARRAY(field) \
    BND_PRIVATE_CALL(BND_PRIVATE_RESHAPE, BND_SHAPE_ARRAY, 0, BND_PRIVATE_OPEN field)
// A C array.
#define BND_FIXED(length, field) \
    BND_PRIVATE_CALL(BND_PRIVATE_RESHAPE, BND_SHAPE_FIXED, length, BND_PRIVATE_OPEN field)
// A last field with the members `count` and `items`, inside the object and sized at its creation.
#define BND_TAIL(field) \
    BND_PRIVATE_CALL(BND_PRIVATE_RESHAPE, BND_SHAPE_TAIL, 0, BND_PRIVATE_OPEN field)
// A copy of the object gets the class's default here, not the original's value.
#define BND_TRANSIENT(field) BND_PRIVATE_CALL(BND_PRIVATE_MAKE_TRANSIENT, BND_PRIVATE_OPEN field)

// The rest is private. A field is a tuple, which BND_PRIVATE_DECLARE expands four times.
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and member names.

#define BND_PRIVATE_FIELD(kind, Type, name, ...) \
    (false, BND_SHAPE_SINGLE, 1, kind, Type, name, __VA_ARGS__)
#define BND_PRIVATE_MAKE_TRANSIENT(transient, ...) (true, __VA_ARGS__)
#define BND_PRIVATE_RESHAPE(shape, length, transient, old_shape, old_length, ...) \
    (transient, shape, BND_PRIVATE_ARRAY_OF_##old_shape(length), __VA_ARGS__)
#define BND_PRIVATE_ARRAY_OF_BND_SHAPE_SINGLE(length) length

#define BND_PRIVATE_DECLARE(Name, parent, first_member, ...)                                  \
    BND_PRIVATE_EACH(BND_PRIVATE_PRELUDE, __VA_ARGS__)                                        \
    struct Name {                                                                             \
        first_member BND_PRIVATE_EACH(BND_PRIVATE_MEMBER, __VA_ARGS__)                        \
    };                                                                                        \
    __attribute__((unused)) static inline const bnd_struct *Name##_bnd_struct(void) {         \
        typedef struct Name bnd_self;                                                         \
        BND_PRIVATE_EACH(BND_PRIVATE_DEFAULT, __VA_ARGS__)                                    \
        static const bnd_field bnd_fields[] = {BND_PRIVATE_EACH(BND_PRIVATE_ROW, __VA_ARGS__) \
                                                   BND_PRIVATE_EMPTY};                        \
        static const bnd_struct bnd_described = {#Name,                                       \
                                                 parent,                                      \
                                                 sizeof(bnd_self),                            \
                                                 __alignof__(bnd_self),                       \
                                                 bnd_fields,                                  \
                                                 sizeof bnd_fields / sizeof *bnd_fields - 1}; \
        return &bnd_described;                                                                \
    }                                                                                         \
    static_assert(true, "")

#define BND_PRIVATE_FORWARD(Class) \
    typedef struct Class Class;    \
    BND_PRIVATE_EXTERN bnd_class Class##_bnd_class;
#define BND_PRIVATE_NO_POINTER(Type)             \
    static_assert(!BND_PRIVATE_IS_POINTER(Type), \
                  "declare a pointer with BND_REF, BND_STRING, BND_POINTER or BND_NATIVE");
#define BND_PRIVATE_NOTHING(...)
#define BND_PRIVATE_NULL(...) NULL
#define BND_PRIVATE_CLASS(Class) &Class##_bnd_class
#define BND_PRIVATE_STRUCT(Struct) Struct##_bnd_struct
#define BND_PRIVATE_AS_IS(Type) __typeof__(Type)
#define BND_PRIVATE_READ_ONLY(Type) __typeof__(Type const)
#define BND_PRIVATE_REFERENCE(Class) __typeof__(struct Class *const)

// For each kind: what precedes the struct, an element's type, its class and its nested struct.
#define BND_PRIVATE_BND_KIND_VALUE(pick) \
    pick(BND_PRIVATE_NO_POINTER, BND_PRIVATE_AS_IS, BND_PRIVATE_NULL, BND_PRIVATE_NULL)
#define BND_PRIVATE_BND_KIND_POINTER(pick) \
    pick(BND_PRIVATE_NOTHING, BND_PRIVATE_AS_IS, BND_PRIVATE_NULL, BND_PRIVATE_NULL)
#define BND_PRIVATE_BND_KIND_STRING(pick) \
    pick(BND_PRIVATE_NOTHING, BND_PRIVATE_READ_ONLY, BND_PRIVATE_NULL, BND_PRIVATE_NULL)
#define BND_PRIVATE_BND_KIND_REF(pick) \
    pick(BND_PRIVATE_FORWARD, BND_PRIVATE_REFERENCE, BND_PRIVATE_CLASS, BND_PRIVATE_NULL)
#define BND_PRIVATE_BND_KIND_NESTED(pick) \
    pick(BND_PRIVATE_NOTHING, BND_PRIVATE_AS_IS, BND_PRIVATE_NULL, BND_PRIVATE_STRUCT)
#define BND_PRIVATE_BND_KIND_SUBOBJECT BND_PRIVATE_BND_KIND_REF
#define BND_PRIVATE_BND_KIND_WEAK BND_PRIVATE_BND_KIND_POINTER
#define BND_PRIVATE_BND_KIND_NATIVE BND_PRIVATE_BND_KIND_POINTER
#define BND_PRIVATE_PICK_PRELUDE(prelude, element, target, nested) prelude
#define BND_PRIVATE_PICK_ELEMENT(prelude, element, target, nested) element
#define BND_PRIVATE_PICK_TARGET(prelude, element, target, nested) target
#define BND_PRIVATE_PICK_NESTED(prelude, element, target, nested) nested
#define BND_PRIVATE_OF(kind, column, Type) BND_PRIVATE_##kind(BND_PRIVATE_PICK_##column)(Type)

#define BND_PRIVATE_BND_SHAPE_SINGLE(Element, name, length) Element name;
#define BND_PRIVATE_BND_SHAPE_FIXED(Element, name, length) Element name[length];
#define BND_PRIVATE_BND_SHAPE_ARRAY(Element, name, length) \
    struct {                                               \
        Element *const items;                              \
        const size_t count;                                \
        const size_t capacity;                             \
    } name;
#define BND_PRIVATE_BND_SHAPE_TAIL(Element, name, length) \
    struct {                                              \
        const size_t count;                               \
        __extension__ Element items[0];                   \
    } name;

#define BND_PRIVATE_PRELUDE(field) BND_PRIVATE_PRELUDE_OF field
#define BND_PRIVATE_PRELUDE_OF(transient, shape, length, kind, Type, name, ...) \
    BND_PRIVATE_OF(kind, PRELUDE, Type)

#define BND_PRIVATE_MEMBER(field) BND_PRIVATE_MEMBER_OF field
#define BND_PRIVATE_MEMBER_OF(transient, shape, length, kind, Type, name, ...) \
    BND_PRIVATE_##shape(BND_PRIVATE_OF(kind, ELEMENT, Type), name, length)

#define BND_PRIVATE_DEFAULT(field) BND_PRIVATE_DEFAULT_OF field
#define BND_PRIVATE_DEFAULT_OF(transient, shape, length, kind, Type, name, ...) \
    __VA_OPT__(BND_PRIVATE_DEFAULT_##kind(Type, bnd_default_##name) = __VA_ARGS__;)
#define BND_PRIVATE_DEFAULT_BND_KIND_VALUE(Type, variable) static __typeof__(Type) const variable
#define BND_PRIVATE_DEFAULT_BND_KIND_POINTER BND_PRIVATE_DEFAULT_BND_KIND_VALUE
#define BND_PRIVATE_DEFAULT_BND_KIND_STRING(Type, variable) static const char variable[]

#define BND_PRIVATE_FIRST(first, ...) first
#define BND_PRIVATE_ROW(field) BND_PRIVATE_ROW_OF field
#define BND_PRIVATE_ROW_OF(transient, shape, length, kind, Type, name, ...) \
    {#name,                                                                 \
     #Type,                                                                 \
     kind,                                                                  \
     shape,                                                                 \
     transient,                                                             \
     offsetof(bnd_self, name),                                              \
     sizeof(BND_PRIVATE_OF(kind, ELEMENT, Type)),                           \
     __alignof__(BND_PRIVATE_OF(kind, ELEMENT, Type)),                      \
     length,                                                                \
     BND_PRIVATE_OF(kind, TARGET, Type),                                    \
     BND_PRIVATE_OF(kind, NESTED, Type),                                    \
     BND_PRIVATE_FIRST(__VA_OPT__(&bnd_default_##name, ) NULL, )},

// NOLINTEND(bugprone-macro-parentheses)

BND_PRIVATE_EXTERN BND_API void bnd_private_class_list(bnd_class *cls);
BND_PRIVATE_EXTERN BND_API void bnd_private_class_unlist(bnd_class *cls);

#endif
