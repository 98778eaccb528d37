// An object's header, and whether the program may still see it.
#pragma once

#include "objects/barrier.h"
#include "objects/chunk.h"
#include "objects/type.h"

#include <binned/objects/object.h>

// The flags that programs do not see.
enum {
    FLAG_UNCONSTRUCTED = 1 << 12, // no constructor has run, so no destruction hook may
    FLAG_UNFINISHED = 1 << 13,    // its creation is under way, or has failed
    FLAG_HAS_OUTER = 1 << 14,
    FLAG_TABLE_KEY = 1 << 15, // marking it may keep values in weak tables alive

    FLAGS_PUBLIC = FLAG_UNCONSTRUCTED - 1,
    FLAGS_WRITABLE = BND_ARCHETYPE | BND_STANDALONE | BND_TRANSIENT,
    FLAGS_ROOT = BND_ROOTED | BND_STANDALONE | BND_PERMANENT | BND_LOADING,
};

enum { USER_FLAGS_SHIFT = 16 };
static_assert(BND_USER_FLAG(0) == 1 << USER_FLAGS_SHIFT, "user flags follow the header's flags");

static inline bool flags_are_writable(uint32_t flags) {
    return !(flags & ~(FLAGS_WRITABLE | (uint32_t)UINT8_MAX << USER_FLAGS_SHIFT));
}

// A tracer that passes every reference through the barrier.
struct storer {
    bnd_tracer tracer;
    bnd_object *owner;
};

struct storer storer_for(bnd_object *owner);

// Reports the references in the object's fields and those of its trace hooks.
void object_visit(bnd_object *object, bnd_tracer *tracer);
void object_run_trace_hooks(bnd_object *object, bnd_tracer *tracer);
// Adds some of FLAGS_ROOT.
void object_root(bnd_object *object, uint16_t flags);
// Kills this one object.
void object_condemn(bnd_object *object);
// With its strings, arrays and external bytes.
size_t object_total_bytes(const bnd_object *object);
// Frees what the side tables hold of a dead object, and retires its class if it was the default.
void object_release(bnd_object *object, struct spot spot);
// Whether a lookup may return the object. If so, it survives the cycle that is marking.
bool object_expose(const bnd_object *object);
// Makes sure that the marker scans the object, though its class has no references.
void object_make_traced(const bnd_object *object);

// Each of these stops the program with a message that starts with `action`.
__attribute__((noreturn, cold)) void object_fail_stale(uint32_t class_id, const char *action);
// Unless the address is an object's whose memory has not been swept.
void object_check_exists(const void *object, const char *action);
// Unless it is also neither killed nor dead.
void object_check_alive(const void *object, const char *action);

// The cheap check that every call makes: it catches what verify mode has poisoned.
static inline void object_check(const bnd_object *object, const char *action) {
    if (unlikely(object->bnd_header.class_id & CLASS_ID_POISONED)) {
        object_fail_stale(object->bnd_header.class_id, action);
    }
}

// For a header that was read in one load.
static inline bnd_private_header header_unpack(uint64_t word) {
    bnd_private_header header;
    memcpy(&header, &word, sizeof header);
    return header;
}

static inline uint16_t object_flags(const bnd_object *object) {
    return load_relaxed(&object->bnd_header.flags);
}

static inline bool object_has(const bnd_object *object, uint16_t any_of) {
    return object_flags(object) & any_of;
}

// Returns the flags as they were.
static inline uint16_t object_flags_add(bnd_object *object, uint16_t flags) {
    return fetch_or(&object->bnd_header.flags, flags);
}

static inline void object_flags_remove(bnd_object *object, uint16_t flags) {
    fetch_and(&object->bnd_header.flags, (uint16_t)~flags);
}

static inline enum watch object_watch(const bnd_object *object) {
    return load_relaxed(&object->bnd_header.watch);
}

static inline void object_watch_set(bnd_object *object, enum watch watch) {
    store_relaxed(&object->bnd_header.watch, (uint8_t)watch);
}

static inline bool object_is_marked(const bnd_object *object) {
    return spot_test(spot_of(object), BITMAP_MARKED);
}

static inline bool object_is_unreached(const bnd_object *object) {
    struct spot spot = spot_of(object);
    return !(load_relaxed(spot_word(spot, BITMAP_MARKED)) & bit_at(spot.bit)) &&
           *spot_word(spot, BITMAP_CONDEMNED) & bit_at(spot.bit);
}

// Reads the object only if its chunk has any that is killed. Needs the world stopped.
static inline bool object_is_killed(const bnd_object *object, const struct chunk *chunk) {
    return unlikely(chunk->killed) && object_has(object, BND_GARBAGE);
}

// Whether marking has ended without finding it.
static inline bool object_is_dead(const bnd_object *object) {
    return object_has(object, BND_BEGIN_DESTROYED) ||
           (unlikely(heap.stage == STAGE_DESTROYING) && object_is_unreached(object));
}

static inline bool object_is_gone(const bnd_object *object) {
    return object_has(object, BND_GARBAGE) || object_is_dead(object);
}

static inline bool object_is_class_default(const bnd_object *object) {
    return object_has(object, BND_DEFAULT_OBJECT) && type_of(object)->defaults == object;
}

// The default object that this one keeps alive because its class could be collected, or NULL.
static inline bnd_object *object_class_anchor(const bnd_object *object) {
    const struct type *type = type_of(object);
    if (type->derived && object == type->defaults) {
        type = type->lineage[type->depth - 1];
    }
    return type->derived ? type->defaults : NULL;
}
