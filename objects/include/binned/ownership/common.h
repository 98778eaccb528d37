// What every kind of owner has in common. Include <binned/ownership.h> instead.
#ifndef BND_OWNERSHIP_COMMON_H
#define BND_OWNERSHIP_COMMON_H

#include <assert.h>
#include <binned/macros.h>
#include <binned/malloc.h>
#include <binned/ownership/sanitizer.h>
#include <stdint.h>

// Declares a variable that is released when its block ends:
//     BND_SCOPED(Texture_shared) grass = ...;
//     BND_SCOPED(Mesh) *cube = ...;
#define BND_SCOPED(Owner) __attribute__((cleanup(Owner##_bnd_end), unused)) Owner

// Returns the shared, weak or unique pointer that `owner` points at, and leaves that one empty.
#define bnd_move(owner) BND_PRIVATE_MOVE(owner, BND_PRIVATE_FRESH, BND_PRIVATE_FRESH)

// The rest is private. A pointer's type carries facts for the macros, in members that share its
// bytes and are never read. NOLINTBEGIN(bugprone-macro-parentheses): arguments are types and names.

enum { BND_PRIVATE_WEAK = 1 << 2, BND_PRIVATE_NONNULL = 1 << 3 };

#define BND_PRIVATE_TRAITS_MEMBER(traits) char(*bnd_traits)[(traits) + 1]
#define BND_PRIVATE_TRAITS(pointer) ((unsigned)sizeof *(pointer).bnd_traits - 1)

#define BND_PRIVATE_MOVE(owner, from, moved)                                    \
    __extension__({                                                             \
        BND_PRIVATE_AUTO from = (owner);                                        \
        static_assert(!(BND_PRIVATE_TRAITS(*from) & BND_PRIVATE_NONNULL),       \
                      "a move would leave this pointer null: copy it instead"); \
        BND_PRIVATE_AUTO moved = *from;                                         \
        __builtin_memset((void *)from, 0, sizeof *from);                        \
        moved;                                                                  \
    })

#ifdef __cplusplus

#include <new>
#include <type_traits>

#define BND_PRIVATE_TYPE_IF(condition, Then, Else) std::conditional<(condition), Then, Else>::type
// As in C, members that an initializer leaves out are zero, and no cause for a warning.
#define BND_PRIVATE_PARTIAL(...)                                                        \
    _Pragma("GCC diagnostic push")                                                      \
        _Pragma("GCC diagnostic ignored \"-Wmissing-field-initializers\"") __VA_ARGS__; \
    _Pragma("GCC diagnostic pop")
#define BND_PRIVATE_CONSTRUCT(Type, place, ...)                                   \
    static_assert(std::is_trivially_destructible<Type>::value,                    \
                  "a type with a destructor must be made with new, and adopted"); \
    BND_PRIVATE_PARTIAL(::new ((void *)place) Type{__VA_ARGS__})

#else

#define BND_PRIVATE_TYPE_IF(condition, Then, Else) \
    __typeof__(*__builtin_choose_expr(condition, (Then *)0, (Else *)0))
#define BND_PRIVATE_PARTIAL(...) __VA_ARGS__;
#define BND_PRIVATE_CONSTRUCT(Type, place, ...) *(Type *)place = (Type){__VA_ARGS__};

#endif

// NOLINTEND(bugprone-macro-parentheses)

#ifdef __cplusplus
extern "C" {
#endif

// The census lists what is alive, for BINNED_LIST_ALIVE.
typedef struct bnd_private_census_state {
    const size_t *wanted; // the option's value
    bool begun;           // whether anything was ever listed
} bnd_private_census_state;

BND_API extern bnd_private_census_state bnd_private_census;
BND_API __attribute__((cold)) void bnd_private_census_add(const void *key, const char *origin);
BND_API __attribute__((cold)) void bnd_private_census_remove(const void *key);
BND_API __attribute__((noreturn, cold)) void bnd_private_owner_fail(const char *fault,
                                                                    const char *origin);

#define BND_PRIVATE_ORIGIN(kind, Type) kind " " #Type " from " BND_PRIVATE_SITE

BND_PRIVATE_INLINE void bnd_private_born(const void *key, const char *origin) {
    const size_t *wanted = __atomic_load_n(&bnd_private_census.wanted, __ATOMIC_RELAXED);
    if (BND_PRIVATE_UNLIKELY(__atomic_load_n(wanted, __ATOMIC_RELAXED))) {
        bnd_private_census_add(key, origin);
    }
}

BND_PRIVATE_INLINE bool bnd_private_census_is_open(void) {
    return __atomic_load_n(&bnd_private_census.begun, __ATOMIC_RELAXED);
}

BND_PRIVATE_INLINE void bnd_private_died(const void *key) {
    if (BND_PRIVATE_UNLIKELY(bnd_private_census_is_open())) {
        bnd_private_census_remove(key);
    }
}

BND_PRIVATE_INLINE void *bnd_private_block_alloc(size_t size, size_t alignment) {
    const size_t malloc_alignment = 16;
    bnd_private_heap_enter();
    void *block =
        alignment <= malloc_alignment ? bnd_malloc(size) : bnd_aligned_alloc(alignment, size);
    bnd_private_heap_leave();
    bnd_private_heap_acquire();
    return block;
}

BND_PRIVATE_INLINE void bnd_private_block_free(void *block) {
    bnd_private_heap_release();
    bnd_private_heap_enter();
    bnd_free(block);
    bnd_private_heap_leave();
}

#ifdef __cplusplus
}
#endif

#endif
