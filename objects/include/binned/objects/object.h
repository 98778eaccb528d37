// Creating objects, and their flags, names and weak handles. Include <binned/objects.h> instead.
#ifndef BND_OBJECTS_OBJECT_H
#define BND_OBJECTS_OBJECT_H

#include <binned/objects/class.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {
    // A program may set and clear these.
    BND_ARCHETYPE = 1 << 0,  // a template, which iteration skips; covers what the object contains
    BND_STANDALONE = 1 << 1, // survives without references
    BND_TRANSIENT = 1 << 2,  // left out when its outer is copied
    // It may read these.
    BND_DEFAULT_OBJECT = 1 << 3,    // a class default object, or a part of one
    BND_DEFAULT_SUBOBJECT = 1 << 4, // made for a BND_SUBOBJECT field
    BND_GARBAGE = 1 << 5,           // killed
    BND_BEGIN_DESTROYED = 1 << 6,
    BND_FINISH_DESTROYED = 1 << 7,
    BND_ROOTED = 1 << 8,
    BND_PERMANENT = 1 << 9,
    BND_LOADING = 1 << 10, // not yet published
    BND_CLUSTERED = 1 << 11,
};

// The program's own flags, numbered 0 to 7. They start clear, in copies too.
#define BND_USER_FLAG(number) (UINT32_C(0x10000) << (number))

typedef struct bnd_new_options {
    void *outer BND_PRIVATE_OPTIONAL;      // the object that contains the new one
    const char *name BND_PRIVATE_OPTIONAL; // unique within the outer; not empty, and without '/'
    const void *from BND_PRIVATE_OPTIONAL; // the template, in place of the class default object
    size_t tail BND_PRIVATE_OPTIONAL;      // the BND_TAIL's count; the template's if 0
    uint32_t flags BND_PRIVATE_OPTIONAL;
} bnd_new_options;

// bnd_new(Enemy), or with options: bnd_new(Enemy, .outer = level, .name = "Boss").
// Returns NULL with ENOMEM, EEXIST (the name is taken), EINVAL (a bad name, a template of another
// class, a tail for a class without one) or ECANCELED (a hook refused, or the outer was killed).
#define bnd_new(Type, ...) \
    ((Type *)BND_PRIVATE_NEW##__VA_OPT__(_WITH)(BND_CLASS_OF(Type), sizeof(Type), __VA_ARGS__))

// The same for a class that is known only at run time. `options` may be NULL.
BND_PRIVATE_HOT_API void *bnd_create(bnd_class *cls, const bnd_new_options *options);

BND_API uint32_t bnd_flags(const void *object);
BND_API void bnd_flags_set(void *object, uint32_t flags);
BND_API void bnd_flags_clear(void *object, uint32_t flags);

// NULL if it has none. Equal names are the same pointer, which is valid while an object bears it.
BND_API const char *bnd_name(const void *object);
BND_API void *bnd_outer(const void *object);
// Gives the object another outer and name; either may be NULL. Fails as bnd_new does, and with
// ELOOP if the object would contain itself.
BND_API bool bnd_rename(void *object, void *outer, const char *name);
// Follows a path such as "World/Cave/Boss" from `outer`, or from the top if that is NULL.
// Returns NULL with ENOENT.
BND_API void *bnd_find(const void *outer, const char *path);
// Writes the path and returns its whole length, as snprintf does. An object without a name appears
// as its class and index, "Enemy#4097", which bnd_find also accepts.
BND_API size_t bnd_path(const void *object, char *buffer, size_t size);
// Lists what an object directly contains, oldest first. Start with `previous` NULL.
BND_API void *bnd_next_inner(const void *outer, const void *previous);

// Always the same handle for one object. Its id is 0 for NULL, and if memory ran out.
BND_API bnd_weak bnd_weak_of(const void *object);
// The object, or NULL once it is killed or found dead. See also bnd_weak_pin.
BND_API void *bnd_weak_get(bnd_weak weak);

// The object's place in the object array. It never changes, and is reused after the object dies.
BND_API size_t bnd_index(const void *object);
// NULL if no live object has this index.
BND_API void *bnd_at(size_t index);

// Runs the next statement for each instance of the class or a subclass, in the order of their
// indices. Skips default objects, archetypes, killed objects and other threads' unpublished ones.
#define BND_EACH(Type, variable)                                                           \
    for (size_t bnd_position_##variable = 0, bnd_once_##variable = 1; bnd_once_##variable; \
         bnd_once_##variable = 0)                                                          \
        for (struct Type * variable; /* NOLINT(bugprone-macro-parentheses) */              \
             ((variable) =                                                                 \
                  (struct Type *)bnd_next(BND_CLASS_OF(Type), &bnd_position_##variable));)

// One turn of BND_EACH. Start with `*position` 0; it stays valid across collections.
BND_API void *bnd_next(const bnd_class *cls, size_t *position);

// Tells the collector how many bytes the object holds elsewhere, such as a texture's. They count
// towards the next collection until the object dies. Returns false if memory ran out.
BND_API bool bnd_external_bytes_set(void *object, size_t bytes);

#define BND_PRIVATE_NEW(cls, size, ...) bnd_private_new(cls, size)
#define BND_PRIVATE_NEW_WITH(cls, size, ...) BND_PRIVATE_NEW_AS(BND_PRIVATE_FRESH, cls, __VA_ARGS__)
#define BND_PRIVATE_NEW_AS(options, cls, ...)          \
    __extension__({                                    \
        const bnd_new_options options = {__VA_ARGS__}; \
        bnd_create(cls, &(options));                   \
    })

// Takes cursor->next, once it holds an object: from then on other threads can see it.
BND_PRIVATE_INLINE void bnd_private_cursor_pass(bnd_private_cursor *cursor,
                                                bnd_private_cursor before, uint64_t free_slots) {
    free_slots &= free_slots - 1;
    cursor->next =
        before.base + (unsigned)__builtin_ctzll(free_slots | UINT64_C(1) << 63) * before.slot_size;
    __atomic_store_n(before.free, free_slots, __ATOMIC_RELEASE);
}

BND_PRIVATE_INLINE void *bnd_private_new(bnd_class *cls, size_t size) {
    uint32_t bin = __atomic_load_n(&cls->bnd_state.inline_bin, __ATOMIC_ACQUIRE);
    if (BND_PRIVATE_UNLIKELY(!bin || bin >= bnd_private_thread.inline_bins)) {
        return bnd_create(cls, NULL);
    }
    bnd_private_cursor *cursor = &bnd_private_thread.cursors[bin];
    bnd_private_cursor before = *cursor;
    uint64_t free_slots = *before.free;
    if (BND_PRIVATE_UNLIKELY(!free_slots)) {
        return bnd_create(cls, NULL);
    }
    bnd_private_header header = {cls->bnd_state.id, 0, 0, 0};
    __builtin_memcpy(before.next + sizeof header, cls->bnd_state.defaults + 1,
                     size - sizeof header);
    __builtin_memcpy(before.next, &header, sizeof header);
    bnd_private_cursor_pass(cursor, before, free_slots);
    return before.next;
}

#ifdef __cplusplus
}
#endif

#endif
