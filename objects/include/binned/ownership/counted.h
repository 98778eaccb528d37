// Values that hold their own count, and are passed as plain pointers.
// Include <binned/ownership.h> instead.
#ifndef BND_OWNERSHIP_COUNTED_H
#define BND_OWNERSHIP_COUNTED_H

#include <binned/ownership/counts.h>

// NOLINTBEGIN(bugprone-macro-parentheses): arguments are types and names.

// The first member of a counted struct: `BND_COUNTED;`.
#define BND_COUNTED bnd_private_counted bnd_counted

// Follows the struct, and may name two hooks, each a `void (Type *)`, in this order:
//     .post_init  sees the finished value, and may retain it or take its ID
//     .destroy    releases what the value holds, after its ID has stopped working
#define BND_COUNTED_TYPE(Type, ...)                                                           \
    struct Type##_bnd_counted_hooks {                                                         \
        void (*post_init)(Type *);                                                            \
        void (*destroy)(Type *);                                                              \
    };                                                                                        \
    BND_PRIVATE_INLINE struct Type##_bnd_counted_hooks Type##_bnd_counted_hooks_get(void) {   \
        BND_PRIVATE_PARTIAL(struct Type##_bnd_counted_hooks bnd_hooks = {__VA_ARGS__})        \
        return bnd_hooks;                                                                     \
    }                                                                                         \
    static inline void Type##_bnd_counted_destroy(void *bnd_value) {                          \
        if (Type##_bnd_counted_hooks_get().destroy) {                                         \
            Type##_bnd_counted_hooks_get().destroy((Type *)bnd_value);                        \
        }                                                                                     \
    }                                                                                         \
    __attribute__((unused)) static const bnd_private_counted_type Type##_bnd_counted_type = { \
        #Type, Type##_bnd_counted_destroy};                                                   \
    BND_PRIVATE_INLINE void Type##_bnd_end(Type *const *bnd_owner) {                          \
        bnd_counted_release(*bnd_owner);                                                      \
    }                                                                                         \
    static_assert(offsetof(Type, bnd_counted) == 0, "BND_COUNTED must be the first member")

// A `Type *` that is born with one reference: bnd_counted_make(Mesh, .triangles = 12).
// If memory runs out, the result is NULL and the initializers are not evaluated.
#define bnd_counted_make(Type, ...) BND_PRIVATE_COUNTED_MAKE(Type, BND_PRIVATE_FRESH, __VA_ARGS__)

// These accept NULL.

// Adds a reference, and returns its argument.
#define bnd_counted_retain(value) \
    ((__typeof__(&*(value)))bnd_private_counted_retain(BND_PRIVATE_COUNTED_OF(value)))
#define bnd_counted_release(value) bnd_private_counted_release(BND_PRIVATE_COUNTED_OF(value))
#define bnd_counted_count(value) bnd_private_counted_count(BND_PRIVATE_COUNTED_OF(value))
// A uint64_t that names the value without keeping it or its memory, and never comes to name
// another. It is 0 for NULL, for a value that is being destroyed, and if memory ran out.
#define bnd_counted_id(value) bnd_private_counted_id(BND_PRIVATE_COUNTED_OF(value))

// The value with this ID and a new reference to it, or NULL if it has died or is not a `Type`.
// Any number is safe to try, also while another thread makes the last release.
#define bnd_counted_pin(Type, id) ((Type *)bnd_private_counted_pin(id, &Type##_bnd_counted_type))

// The rest is private.

#define BND_PRIVATE_COUNTED_OF(value) ((__typeof__(&(value)->bnd_counted))(value))

#define BND_PRIVATE_COUNTED_MAKE(Type, value, ...)                                             \
    __extension__({                                                                            \
        Type *value = (Type *)bnd_private_block_alloc(sizeof(Type), __alignof__(Type));        \
        if (BND_PRIVATE_LIKELY(value)) {                                                       \
            BND_PRIVATE_CONSTRUCT(Type, value, __VA_ARGS__)                                    \
            value->bnd_counted.type = &Type##_bnd_counted_type;                                \
            value->bnd_counted.counts = BND_PRIVATE_SOLE_COUNT;                                \
            bnd_private_born(&value->bnd_counted.counts, BND_PRIVATE_ORIGIN("counted", Type)); \
            if (Type##_bnd_counted_hooks_get().post_init) {                                    \
                Type##_bnd_counted_hooks_get().post_init(value);                               \
            }                                                                                  \
        }                                                                                      \
        value;                                                                                 \
    })

// NOLINTEND(bugprone-macro-parentheses)

#ifdef __cplusplus
extern "C" {
#endif

enum { BND_PRIVATE_SOLE_COUNT = 1 };

// Each source file has its own copy, so two are the same type if their names are.
typedef struct bnd_private_counted_type {
    const char *name;
    void (*destroy)(void *value);
} bnd_private_counted_type;

typedef struct bnd_private_counted {
    const bnd_private_counted_type *type;
    bnd_private_counts counts; // not first: the heap writes there, and a zero must last
} bnd_private_counted;

BND_API uint64_t bnd_private_counted_id(const bnd_private_counted *value);
BND_API void *bnd_private_counted_pin(uint64_t id, const bnd_private_counted_type *type);
BND_API void bnd_private_counted_retire_id(const bnd_private_counted *value);

BND_PRIVATE_INLINE void *bnd_private_counted_retain(const bnd_private_counted *value) {
    if (value) {
        bnd_private_count_step((bnd_private_counts *)&value->counts, BND_PRIVATE_LOW, 1, true);
    }
    return (void *)value;
}

// Once for each file, not at each release; and not in the library, so that sanitizers see it.
__attribute__((noinline, unused)) static void bnd_private_counted_end(bnd_private_counted *dead) {
    if (bnd_private_counts_read(&dead->counts, true)) {
        bnd_private_counted_retire_id(dead);
    }
    bnd_private_died(&dead->counts);
    dead->type->destroy(dead);
    bnd_private_block_free(dead);
}

BND_PRIVATE_INLINE void bnd_private_counted_release(const bnd_private_counted *value) {
    bnd_private_counted *own = (bnd_private_counted *)value;
    if (own && (bnd_private_count_drop_sole(&own->counts, BND_PRIVATE_SOLE_COUNT, true) ||
                bnd_private_count_step(&own->counts, BND_PRIVATE_LOW, -1, true))) {
        bnd_private_counted_end(own);
    }
}

BND_PRIVATE_INLINE uint32_t bnd_private_counted_count(const bnd_private_counted *value) {
    return value ? bnd_private_count_strong(&value->counts) : 0;
}

#ifdef __cplusplus
}
#endif

#endif
