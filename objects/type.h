// The library's record of a class that is in use.
#pragma once

#include "objects/field_index.h"
#include "objects/heap.h"
#include "objects/layout.h"

#include <binned/objects/class.h>
#include <binned/objects/declare.h>

struct hooks {
    BND_PRIVATE_HOOKS(bnd_object)
};

// Which hooks a class or any of its ancestors has.
enum hook {
    HOOK_CONSTRUCT = 1 << 0,
    HOOK_COPY = 1 << 1,
    HOOK_POST_INIT = 1 << 2,
    HOOK_TRACE = 1 << 3,
    HOOK_BEGIN = 1 << 4,
    HOOK_READY = 1 << 5,
    HOOK_FINISH = 1 << 6,
    HOOK_ROOTED = 1 << 7,
};

typedef void plain_hook(bnd_object *object);

// The hooks that every usual instance goes through.
enum call { CALL_CONSTRUCT, CALL_POST_INIT, CALL_BEGIN, CALL_FINISH, CALL_COUNT };

// Room for one field's string or elements, behind the object in its slot.
struct pocket {
    uint16_t offset;  // from the object
    uint8_t size;     // 0 if the field has none
    uint8_t capacity; // in elements; 0 for a string
};

// Set in the class id of an object that verify mode has poisoned.
#define CLASS_ID_POISONED (UINT32_C(1) << 31)

struct type {
    uint64_t reference_words; // which of an instance's first 64 words are references
    bool irregular;           // whether an instance can keep anything else alive
    bool traced;              // whether it can keep anything alive
    bool derived;             // made at run time, so each instance keeps `defaults` alive
    bool bytewise; // whether copying the bytes around its native members fills an instance
    bool linked;   // whether `defaults` has had references or inner objects, or is killed
    bool flat;     // whether its fields are all values and `reference_words`, and none is transient
    bool retired;  // whether `defaults` has been destroyed
    uint8_t hooks; // of enum hook
    uint8_t duties; // what each instance adds to its chunk's
    uint32_t id;
    uint32_t bin; // for an instance without a tail; 0 if it is too big for one
    size_t size;
    size_t slot_size; // in that bin
    size_t alignment;
    bnd_object *defaults;    // NULL until it has been allocated
    const struct part *tail; // NULL if there is none
    struct layout layout;    // with the inherited fields
    const bnd_struct *declaration;
    struct field_index fields; // a class that is derived at run time borrows its parent's
    bnd_class *handle;
    struct hooks own_hooks;
    const struct hooks **chain; // of the classes in the lineage that have any, base first
    size_t chain_length;
    plain_hook **calls[CALL_COUNT];   // each in the order in which they run, then NULL
    size_t pocketed_slot_size;        // of the instances that have `pockets`, or 0
    struct pocket pockets[WORD_BITS]; // by the word at which the field starts
    unsigned observed;                // instances since the pockets were last decided on
    uint64_t charged_cycle;           // when charged_bytes was last added to
    size_t charged_bytes;             // allocated from a shared bin
    size_t waiting;                   // instances, also of subclasses, that are not ready to finish
    struct type *next_retired;        // in the list of those to free
    size_t depth;                     // how many ancestors it has
    struct type *lineage[];           // from bnd_object's down to itself
};

// Builds the type and its default object. NULL if that failed.
struct type *type_build(bnd_class *cls);
// Call after a change to whatever decides if instances may be created inline.
void type_inline_update(struct type *type);
// Call before the default object gets a string or array of its own.
void type_defaults_buffer(struct type *type);
// Call when the default object gets a reference or an inner object, or is killed.
void type_defaults_link(struct type *type);
// Call when the default object has been destroyed.
void type_retire(struct type *type);
// Frees a retired type that no dead object needs. Returns false if there was none.
bool type_free_retired(void);
// Above every class id.
size_t types_limit(void);
// While closed, classes that are not in use cannot come into use.
void types_close(bool closed);

// Also for an id that is stale or poisoned.
const char *type_name_at(uint32_t id);

static inline struct type *type_get(bnd_class *cls) {
    struct type *type = load_acquire(&cls->bnd_state.type);
    return likely(type) ? type : type_build(cls);
}

static inline struct type *type_at(uint32_t id) {
    return load_acquire(&heap.types)[id];
}

static inline struct type *type_of(const bnd_object *object) {
    return type_at(object->bnd_header.class_id);
}

static inline const char *type_name_of(const bnd_object *object) {
    return type_name_at(object->bnd_header.class_id);
}

static inline void type_call(const struct type *type, enum call call, bnd_object *object) {
    for (plain_hook *const *hook = type->calls[call]; *hook; hook++) {
        (*hook)(object);
    }
}

static inline bool type_is_a(const struct type *type, const struct type *ancestor) {
    return type->depth >= ancestor->depth && type->lineage[ancestor->depth] == ancestor;
}

// NULL if the class is not in use, and so has no instances.
static inline struct type *type_find(const bnd_class *cls) {
    uint32_t id = load_acquire(&cls->bnd_state.id);
    return id ? type_at(id) : NULL;
}
