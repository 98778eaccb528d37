// Pointers with one owner. Include <binned/ownership.h> instead.
#ifndef BND_OWNERSHIP_UNIQUE_H
#define BND_OWNERSHIP_UNIQUE_H

#include <binned/ownership/common.h>

// NOLINTBEGIN(bugprone-macro-parentheses): arguments are types and names.

// Declares `Owner`, the size of a raw pointer, which holds a `Type *` in `.ptr` and ends it with
// `deleter`: BND_UNIQUE_TYPE(File, FILE, fclose). A zeroed one is empty. Hand it on with bnd_move.
#define BND_UNIQUE_TYPE(Owner, Type, deleter)                                             \
    typedef struct Owner {                                                                \
        union {                                                                           \
            Type *ptr;                                                                    \
            BND_PRIVATE_TRAITS_MEMBER(0);                                                 \
        };                                                                                \
    } Owner;                                                                              \
    typedef Type Owner##_bnd_value;                                                       \
    BND_PRIVATE_INLINE Owner Owner##_bnd_adopt(Type *bnd_value, const char *bnd_origin) { \
        Owner bnd_owner = {{bnd_value}};                                                  \
        if (bnd_value) {                                                                  \
            bnd_private_born(bnd_value, bnd_origin);                                      \
        }                                                                                 \
        return bnd_owner;                                                                 \
    }                                                                                     \
    BND_PRIVATE_INLINE Type *Owner##_bnd_take(Owner *bnd_owner) {                         \
        Type *bnd_value = bnd_owner->ptr;                                                 \
        bnd_owner->ptr = NULL;                                                            \
        if (bnd_value) {                                                                  \
            bnd_private_died(bnd_value);                                                  \
        }                                                                                 \
        return bnd_value;                                                                 \
    }                                                                                     \
    BND_PRIVATE_INLINE void Owner##_bnd_end(Owner *bnd_owner) {                           \
        Type *bnd_value = Owner##_bnd_take(bnd_owner);                                    \
        if (bnd_value) {                                                                  \
            bnd_private_heap_release();                                                   \
            deleter(bnd_value);                                                           \
        }                                                                                 \
    }                                                                                     \
    static_assert(sizeof(Owner) == sizeof(void *), "a unique pointer is only a pointer")

// The result is empty for NULL.
#define bnd_unique_adopt(Owner, pointer) \
    Owner##_bnd_adopt(pointer, BND_PRIVATE_ORIGIN("unique", Owner))
// Makes a value with bnd_malloc, so the deleter must be bnd_free or end in it. If memory runs out,
// the result is empty and the initializers are not evaluated.
#define bnd_unique_make(Owner, ...) BND_PRIVATE_UNIQUE_MAKE(Owner, BND_PRIVATE_FRESH, __VA_ARGS__)

// These take the owner's address, and leave it empty.

// Calls the deleter, unless the owner is empty already.
#define bnd_unique_release(Owner, owner) Owner##_bnd_end(owner)
// Returns the raw pointer, which the caller must now end.
#define bnd_unique_take(Owner, owner) Owner##_bnd_take(owner)

// The rest is private.

#define BND_PRIVATE_UNIQUE_MAKE(Owner, value, ...)                                              \
    __extension__({                                                                             \
        void *value =                                                                           \
            bnd_private_block_alloc(sizeof(Owner##_bnd_value), __alignof__(Owner##_bnd_value)); \
        if (BND_PRIVATE_LIKELY(value)) {                                                        \
            BND_PRIVATE_CONSTRUCT(Owner##_bnd_value, value, __VA_ARGS__)                        \
        }                                                                                       \
        bnd_unique_adopt(Owner, (Owner##_bnd_value *)value);                                    \
    })

// NOLINTEND(bugprone-macro-parentheses)

#endif
