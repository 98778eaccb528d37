// Shared and weak pointers. Include <binned/ownership.h> instead.
#ifndef BND_OWNERSHIP_SHARED_H
#define BND_OWNERSHIP_SHARED_H

#include <binned/ownership/shared_block.h>

// BND_SHARED_TYPE(Type), BND_SHARED_TYPE(Type, destroy) or BND_SHARED_TYPE(Type, destroy, flags)
// declares three types. `Type` is a typedef's name, and may still be incomplete.
//
//     Type_shared   owns a share of the value at `.ptr`, or is empty, with `.ptr` NULL
//     Type_nonnull  the same, but never empty
//     Type_weak     can be pinned while the value lives, and keeps only its memory
//
// A zeroed shared or weak pointer is empty. Passing one by value lends it; bnd_shared_copy makes
// another owner. `destroy` is NULL or a `void (Type *)` that releases what a made value holds.
// The flags are BND_SINGLE_THREAD and BND_FROM_THIS.
#define BND_SHARED_TYPE(...) BND_PRIVATE_SHARED_TYPE(__VA_ARGS__, 0, 0, )

// A member, anywhere in the struct: `BND_SELF;`.
#define BND_SELF bnd_private_shared bnd_self

// Makes a value and its counts in one allocation: bnd_shared_make(Texture, .width = 64).
// If memory runs out, the result is empty and the initializers are not evaluated.
#define bnd_shared_make(Type, ...) \
    BND_PRIVATE_SHARED_MAKE(Type, shared, BND_PRIVATE_FRESH, __VA_ARGS__)
// The same, but stops the program if memory runs out.
#define bnd_shared_make_nonnull(Type, ...) \
    BND_PRIVATE_SHARED_MAKE(Type, nonnull, BND_PRIVATE_FRESH, __VA_ARGS__)
// Takes over a value from elsewhere, which `deleter` ends, in place of the type's `destroy`. The
// result is empty for NULL, and if memory runs out; then the deleter has been called.
#define bnd_shared_adopt(Type, pointer, deleter) \
    BND_PRIVATE_SHARED_ADOPT(Type, pointer, deleter, BND_PRIVATE_FRESH, BND_PRIVATE_FRESH)

// These take any of the three types.

// Another reference of the same type.
#define bnd_shared_copy(pointer) BND_PRIVATE_SHARED_CONVERT(pointer, own, BND_PRIVATE_FRESH)
// Takes a pointer's address, drops its reference and leaves it empty.
#define bnd_shared_release(owner) \
    BND_PRIVATE_SHARED_RELEASE(owner, BND_PRIVATE_FRESH, BND_PRIVATE_FRESH, BND_PRIVATE_FRESH)
// A new Type_weak.
#define bnd_shared_weak(pointer) BND_PRIVATE_SHARED_CONVERT(pointer, weak, BND_PRIVATE_FRESH)
// A new Type_shared, which is empty if the value has died. Safe against the last release.
#define bnd_shared_pin(pointer) BND_PRIVATE_SHARED_CONVERT(pointer, shared, BND_PRIVATE_FRESH)
// A new Type_nonnull. Stops the program if the pointer is empty or the value has died.
#define bnd_shared_nonnull(pointer) BND_PRIVATE_SHARED_CONVERT(pointer, nonnull, BND_PRIVATE_FRESH)
// How many shared and nonnull pointers own the value.
#define bnd_shared_count(pointer) bnd_private_shared_count((pointer).bnd_block)

// A new Type_shared from a plain pointer. It is empty if no shared pointer owns the value, as in
// the value's own `destroy`.
#define bnd_shared_from_this(Type, pointer) \
    BND_PRIVATE_SHARED_FROM_THIS(Type, pointer, BND_PRIVATE_FRESH)

// The rest is private. NOLINTBEGIN(bugprone-macro-parentheses): arguments are types and names.

#define BND_PRIVATE_SHARED_TYPE(Type, destroy, flags, ...)                                   \
    typedef struct Type##_shared Type##_shared;                                              \
    typedef struct Type##_nonnull Type##_nonnull;                                            \
    typedef struct Type##_weak Type##_weak;                                                  \
    enum { Type##_bnd_flags = (flags) };                                                     \
    BND_PRIVATE_SHARED_STRUCT(Type, Type##_shared, ptr, (flags))                             \
    BND_PRIVATE_SHARED_STRUCT(Type, Type##_nonnull, ptr, (flags) + BND_PRIVATE_NONNULL)      \
    BND_PRIVATE_SHARED_STRUCT(Type, Type##_weak, bnd_unpinned, (flags) + BND_PRIVATE_WEAK)   \
    __attribute__((unused)) static inline void Type##_bnd_destroy(bnd_private_shared dead) { \
        void (*hook)(Type *) = destroy;                                                      \
        if (hook) {                                                                          \
            hook((Type *)dead.value);                                                        \
        }                                                                                    \
    }                                                                                        \
    BND_PRIVATE_INLINE bnd_private_shared_ending *Type##_bnd_ending(void) {                  \
        void (*hook)(Type *) = destroy;                                                      \
        return hook ? Type##_bnd_destroy : NULL;                                             \
    }                                                                                        \
    static_assert((flags) < (int)BND_PRIVATE_WEAK,                                           \
                  "the flags are BND_SINGLE_THREAD and BND_FROM_THIS")

#define BND_PRIVATE_SHARED_STRUCT(Type, Pointer, value_name, traits) \
    struct Pointer {                                                 \
        union {                                                      \
            Type *value_name;                                        \
            Type *bnd_value;                                         \
        };                                                           \
        union {                                                      \
            bnd_private_shared_block *bnd_block;                     \
            BND_PRIVATE_TRAITS_MEMBER((unsigned)traits);             \
            Pointer *bnd_own;                                        \
            Type##_shared *bnd_shared;                               \
            Type##_nonnull *bnd_nonnull;                             \
            Type##_weak *bnd_weak;                                   \
        };                                                           \
    };                                                               \
    BND_PRIVATE_INLINE void Pointer##_bnd_end(Pointer *owner) {      \
        bnd_shared_release(owner);                                   \
    }

// Gives a bnd_private_shared the type `Pointer`.
#define BND_PRIVATE_TYPED(Pointer, untyped) \
    BND_PRIVATE_TYPED_AS(Pointer, untyped, BND_PRIVATE_FRESH, BND_PRIVATE_FRESH)

#define BND_PRIVATE_TYPED_AS(Pointer, untyped, plain, typed)        \
    __extension__({                                                 \
        bnd_private_shared plain = untyped;                         \
        Pointer typed;                                              \
        typed.bnd_value = (__typeof__(typed.bnd_value))plain.value; \
        typed.bnd_block = plain.block;                              \
        typed;                                                      \
    })

// The address of a value's BND_SELF, or NULL if its type has none.
#define BND_PRIVATE_SELF_OF(Type, value)                                              \
    (Type##_bnd_flags & (int)BND_FROM_THIS                                            \
         ? &((BND_PRIVATE_TYPE_IF((Type##_bnd_flags & (int)BND_FROM_THIS) != 0, Type, \
                                  bnd_private_with_self) *)(void *)value)             \
                ->bnd_self                                                            \
         : NULL)

#define BND_PRIVATE_SHARED_MAKE(Type, kind, made, ...)                                     \
    __extension__({                                                                        \
        bnd_private_shared made =                                                          \
            bnd_private_shared_make(sizeof(Type), __alignof__(Type), Type##_bnd_ending()); \
        if (BND_PRIVATE_LIKELY(made.block)) {                                              \
            BND_PRIVATE_CONSTRUCT(Type, made.value, __VA_ARGS__)                           \
            bnd_private_shared_born(made, BND_PRIVATE_SELF_OF(Type, made.value),           \
                                    BND_PRIVATE_ORIGIN("shared", Type));                   \
        } else if (BND_PRIVATE_TRAITS(*(Type##_##kind *)0) & BND_PRIVATE_NONNULL) {        \
            bnd_private_owner_fail("out of memory", BND_PRIVATE_ORIGIN("shared", Type));   \
        }                                                                                  \
        BND_PRIVATE_TYPED(Type##_##kind, made);                                            \
    })

#define BND_PRIVATE_SHARED_ADOPT(Type, pointer, deleter, value, end)                            \
    __extension__({                                                                             \
        Type *value = (pointer);                                                                \
        BND_PRIVATE_AUTO end = &*(deleter);                                                     \
        (void)(0 && (end(value), 0)); /* checks the deleter's type */                           \
        BND_PRIVATE_TYPED(Type##_shared, bnd_private_shared_adopt(                              \
                                             value, (bnd_private_deleter *)(void (*)(void))end, \
                                             value ? BND_PRIVATE_SELF_OF(Type, value) : NULL,   \
                                             BND_PRIVATE_ORIGIN("shared", Type)));              \
    })

#define BND_PRIVATE_SHARED_CONVERT(pointer, kind, from)                                          \
    __extension__({                                                                              \
        BND_PRIVATE_AUTO from = (pointer);                                                       \
        BND_PRIVATE_TYPED(                                                                       \
            __typeof__(*from.bnd_##kind),                                                        \
            bnd_private_shared_convert(bnd_private_shared_of(from.bnd_value, from.bnd_block),    \
                                       BND_PRIVATE_TRAITS(from),                                 \
                                       BND_PRIVATE_TRAITS(*from.bnd_##kind), BND_PRIVATE_SITE)); \
    })

// Emptied first, since the owner may lie inside the value that dies.
#define BND_PRIVATE_SHARED_RELEASE(owner, from, value, block)                \
    __extension__({                                                          \
        BND_PRIVATE_AUTO from = (owner);                                     \
        void *value = (void *)from->bnd_value;                               \
        bnd_private_shared_block *block = from->bnd_block;                   \
        from->bnd_value = NULL;                                              \
        from->bnd_block = NULL;                                              \
        bnd_private_shared_release(value, block, BND_PRIVATE_TRAITS(*from)); \
    })

#define BND_PRIVATE_SHARED_FROM_THIS(Type, pointer, value)                                     \
    __extension__({                                                                            \
        static_assert(Type##_bnd_flags & (int)BND_FROM_THIS,                                   \
                      "declare the type with BND_FROM_THIS");                                  \
        const Type *value = (pointer);                                                         \
        BND_PRIVATE_TYPED(Type##_shared,                                                       \
                          bnd_private_shared_from_this(value, value ? &value->bnd_self : NULL, \
                                                       Type##_bnd_flags));                     \
    })

// NOLINTEND(bugprone-macro-parentheses)

#endif
