// Changing references, strings and arrays. Include <binned/objects.h> instead.
// `field` is a path within the owner, without `->`: next, base.target, slots.items[2].item.
// Every argument is evaluated once, and the value before the field.
#ifndef BND_OBJECTS_STORE_H
#define BND_OBJECTS_STORE_H

#include <binned/objects/types.h>

#ifdef __cplusplus
extern "C" {
#endif

// Stores an object or NULL in a reference. An object of the wrong class does not compile.
#define bnd_set(owner, field, ...) BND_PRIVATE_WITH(BND_PRIVATE_SET, owner, field, __VA_ARGS__)

// Stores a copy of the text, or NULL. Returns false, changing nothing, if memory ran out.
#define bnd_set_string(owner, field, text) \
    BND_PRIVATE_WITH(BND_PRIVATE_SET_STRING, owner, field, text)

// Those that can grow an array return false, changing nothing, if memory ran out.
// An index out of range stops the program.

// For arrays of references.
#define bnd_refs_push(owner, field, ...) \
    BND_PRIVATE_WITH(BND_PRIVATE_REFS_INSERT, owner, field, BND_PRIVATE_END, __VA_ARGS__)
#define bnd_refs_insert(owner, field, index, ...) \
    BND_PRIVATE_WITH(BND_PRIVATE_REFS_INSERT, owner, field, index, __VA_ARGS__)

// For arrays of values, pointers and weak handles.
#define bnd_array_push(owner, field, ...) \
    BND_PRIVATE_WITH(BND_PRIVATE_VALUE_INSERT, owner, field, BND_PRIVATE_END, __VA_ARGS__)
#define bnd_array_insert(owner, field, index, ...) \
    BND_PRIVATE_WITH(BND_PRIVATE_VALUE_INSERT, owner, field, index, __VA_ARGS__)

// For any array. New elements are zeroed.
#define bnd_array_insert_zeroed(owner, field, index, count) \
    BND_PRIVATE_WITH(BND_PRIVATE_ON_ARRAY, owner, field, bnd_private_array_open, index, count)
#define bnd_array_resize(owner, field, count) \
    BND_PRIVATE_WITH(BND_PRIVATE_ON_ARRAY, owner, field, bnd_private_array_resize, count)
#define bnd_array_reserve(owner, field, capacity) \
    BND_PRIVATE_WITH(BND_PRIVATE_ON_ARRAY, owner, field, bnd_private_array_reserve, capacity)
// Keeps the order.
#define bnd_array_remove(owner, field, index) bnd_array_remove_range(owner, field, index, 1)
#define bnd_array_remove_range(owner, field, index, count) \
    BND_PRIVATE_WITH(BND_PRIVATE_ON_ARRAY, owner, field, bnd_private_array_remove, index, count)
// Fills the gap with the last element.
#define bnd_array_remove_swap(owner, field, index) \
    BND_PRIVATE_WITH(BND_PRIVATE_ON_ARRAY, owner, field, bnd_private_array_remove_swap, index)
// Keeps the capacity.
#define bnd_array_clear(owner, field) ((void)bnd_array_resize(owner, field, 0))
// Gives spare capacity back.
#define bnd_array_shrink(owner, field) \
    BND_PRIVATE_WITH(BND_PRIVATE_ON_ARRAY, owner, field, bnd_private_array_shrink, 0)

BND_PRIVATE_HOT_API void bnd_private_barrier(void *owner, const void *value);

// Call with every store of `value`, an object or NULL, into storage that the owner's trace hook
// reports. bnd_set does so itself.
static inline void bnd_barrier(void *owner, const void *value) {
    if (BND_PRIVATE_UNLIKELY(
            __atomic_load_n(&((bnd_object *)owner)->bnd_header.watch, __ATOMIC_RELAXED) |
            __atomic_load_n(&bnd_private_signals.watch_all, __ATOMIC_RELAXED))) {
        bnd_private_barrier(owner, value);
    }
}

typedef struct __attribute__((may_alias)) bnd_private_array {
    char *items;
    size_t count;
    size_t capacity;
} bnd_private_array;

#define BND_PRIVATE_END SIZE_MAX

// `bytes` counts the terminator, and is 0 for NULL.
BND_PRIVATE_HOT_API bool bnd_private_string_store(void *owner, const char **slot, const char *text,
                                                  size_t bytes);
// Makes room for one more element in a full array.
BND_PRIVATE_HOT_API bool bnd_private_array_grow(void *owner, bnd_private_array *array);
BND_API bool bnd_private_array_open(void *owner, bnd_private_array *array, size_t index,
                                    size_t count);
BND_API bool bnd_private_array_resize(void *owner, bnd_private_array *array, size_t count);
BND_API bool bnd_private_array_reserve(void *owner, bnd_private_array *array, size_t capacity);
BND_API void bnd_private_array_remove(void *owner, bnd_private_array *array, size_t index,
                                      size_t count);
BND_API void bnd_private_array_remove_swap(void *owner, bnd_private_array *array, size_t index);
BND_API void bnd_private_array_shrink(void *owner, bnd_private_array *array, size_t capacity);

static inline bool bnd_private_string_set(void *owner, const char *const *slot, const char *text) {
    return bnd_private_string_store(owner, (const char **)slot, text,
                                    text ? __builtin_strlen(text) + 1 : 0);
}

static inline bool bnd_private_array_insert(void *owner, bnd_private_array *array, size_t index,
                                            const void *element, size_t size) {
    if (index != BND_PRIVATE_END && index != array->count) {
        if (!bnd_private_array_open(owner, array, index, 1)) {
            return false;
        }
        __builtin_memcpy(array->items + index * size, element, size);
        return true;
    }
    if (array->count == array->capacity && !bnd_private_array_grow(owner, array)) {
        return false;
    }
    // Storing all three lets the compiler keep them in registers from one push to the next.
    char *items = array->items;
    size_t count = array->count;
    size_t capacity = array->capacity;
    __builtin_memcpy(items + count * size, element, size);
    array->items = items;
    array->count = count + 1;
    array->capacity = capacity;
    return true;
}

static inline bool bnd_private_refs_insert(void *owner, bnd_private_array *array, size_t index,
                                           const void *value) {
    bnd_barrier(owner, value);
    return bnd_private_array_insert(owner, array, index, &value, sizeof value);
}

__attribute__((error("this field is another object's: pass that object as the owner"))) void
bnd_private_wrong_owner(void);

// Whether a path has an arrow outside its brackets.
#define BND_PRIVATE_LEAVES_OWNER(path)                                                \
    ((path)[__builtin_strcspn(path, ">[")] == '>' || __builtin_strstr(path, "]->") || \
     __builtin_strchr(__builtin_strrchr("]" path, ']'), '>'))

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are member and variable names.

// Evaluates the owner into a variable whose name is unique, so that these macros can nest.
#define BND_PRIVATE_WITH(action, owner, ...) \
    BND_PRIVATE_WITH_AS(BND_PRIVATE_FRESH, action, owner, __VA_ARGS__)
#define BND_PRIVATE_WITH_AS(self, action, owner, field, ...)              \
    __extension__({                                                       \
        BND_PRIVATE_AUTO self = (owner);                                  \
        (void)BND_PRIVATE_UPCAST(bnd_object *, self);                     \
        if (__builtin_constant_p(BND_PRIVATE_LEAVES_OWNER(#field)) &&     \
            BND_PRIVATE_LEAVES_OWNER(#field)) {                           \
            bnd_private_wrong_owner();                                    \
        }                                                                 \
        action(self, BND_PRIVATE_JOIN(self, _value), field, __VA_ARGS__); \
    })

#define BND_PRIVATE_REFERENCE_FOR(slot, value, ...)                         \
    static_assert(!BND_PRIVATE_SAME(BND_PRIVATE_PLAIN(slot), const char *), \
                  "store a string with bnd_set_string");                    \
    BND_PRIVATE_PLAIN(slot) value = BND_PRIVATE_UPCAST(BND_PRIVATE_PLAIN(slot), __VA_ARGS__)

#define BND_PRIVATE_SET(self, value, field, ...)                \
    BND_PRIVATE_REFERENCE_FOR(self->field, value, __VA_ARGS__); \
    *(__typeof__(value) *)&self->field = value;                 \
    bnd_barrier(self, value)

#define BND_PRIVATE_SET_STRING(self, value, field, text)                           \
    static_assert(BND_PRIVATE_SAME(__typeof__(&self->field), const char *const *), \
                  "the field is not a BND_STRING");                                \
    const char *value = (text);                                                    \
    bnd_private_string_set(self, &self->field, value)

#define BND_PRIVATE_ARRAY(array) ((void)sizeof((array).capacity), (bnd_private_array *)&(array))

#define BND_PRIVATE_ON_ARRAY(self, value, field, function, ...) \
    function(self, BND_PRIVATE_ARRAY(self->field), __VA_ARGS__)

#define BND_PRIVATE_REFS_INSERT(self, value, field, index, ...)          \
    BND_PRIVATE_REFERENCE_FOR(self->field.items[0], value, __VA_ARGS__); \
    bnd_private_refs_insert(self, BND_PRIVATE_ARRAY(self->field), index, value)

// The assignment is never evaluated. It rejects elements that are or hold references or strings.
#define BND_PRIVATE_VALUE_INSERT(self, value, field, index, ...)                  \
    __typeof__(self->field.items[0] = self->field.items[0]) value = __VA_ARGS__;  \
    bnd_private_array_insert(self, BND_PRIVATE_ARRAY(self->field), index, &value, \
                             sizeof(__typeof__(value)))

// NOLINTEND(bugprone-macro-parentheses)

#ifdef __cplusplus
}
#endif

#endif
