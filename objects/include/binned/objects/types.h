// The types that the object layer's other headers share. Include <binned/objects.h> instead.
// Names with bnd_private_ or BND_PRIVATE_ serve the macros and inline functions, not programs.
#ifndef BND_OBJECTS_TYPES_H
#define BND_OBJECTS_TYPES_H

#include <assert.h>
#include <binned/malloc.h>
#include <binned/objects/macros.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

// For the calls that a program makes once for each object: they save a jump.
#if __has_attribute(noplt)
#define BND_PRIVATE_HOT_API BND_API __attribute__((noplt))
#else
#define BND_PRIVATE_HOT_API BND_API
#endif

typedef struct bnd_object bnd_object;
typedef struct bnd_class bnd_class;
typedef struct bnd_struct bnd_struct;

typedef struct __attribute__((aligned(8))) bnd_private_header {
    uint32_t class_id;  // never 0
    uint16_t flags;     // the low half of bnd_flags
    uint8_t user_flags; // the BND_USER_FLAG bits
    uint8_t watch;      // not 0 if the collector must hear of stores into this object
} bnd_private_header;

BND_PRIVATE_ROOT_LINEAGE

// What every class derives from.
struct bnd_object {
    BND_PRIVATE_FIRST_MEMBER(bnd_object, bnd_private_header bnd_header)
};

// Names an object without keeping it alive, and never comes to name another. Copy and compare it
// freely. An id of 0 names nothing.
typedef struct bnd_weak {
    uint64_t id;
} bnd_weak;

// What a trace hook or a root callback reports its references to.
typedef struct bnd_tracer bnd_tracer;
struct bnd_tracer {
    void (*bnd_visit)(bnd_tracer *tracer, bnd_object **slot);
};

// Reports a pointer variable that holds an object or NULL. Sets it to NULL if the object was
// killed.
#define bnd_trace(tracer, variable) bnd_private_trace(tracer, BND_PRIVATE_SLOT(variable))

static inline void bnd_private_trace(bnd_tracer *tracer, bnd_object **slot) {
    tracer->bnd_visit(tracer, slot);
}

typedef enum bnd_kind {
    BND_KIND_VALUE,
    BND_KIND_POINTER,
    BND_KIND_STRING,
    BND_KIND_REF,
    BND_KIND_WEAK,
    BND_KIND_SUBOBJECT,
    BND_KIND_NESTED,
    BND_KIND_NATIVE,
} bnd_kind;

typedef enum bnd_shape {
    BND_SHAPE_SINGLE,
    BND_SHAPE_FIXED,
    BND_SHAPE_ARRAY,
    BND_SHAPE_TAIL,
} bnd_shape;

typedef struct bnd_field {
    const char *name;
    const char *type_name;             // of one element, as declared: "float", "Enemy"
    bnd_kind kind;                     // what one element is
    bnd_shape shape;                   // how many there are, and where
    bool transient;                    // whether copies leave it out
    size_t offset;                     // from the start of the class or struct that declares it
    size_t size;                       // of one element
    size_t alignment;                  // of one element
    size_t length;                     // 1 if single, the declared length if fixed, otherwise 0
    bnd_class *target;                 // what a reference or subobject must be an instance of
    const bnd_struct *(*nested)(void); // describes a nested struct
    const void *initial;               // the declared default, or NULL; for a string, its text
} bnd_field;

// One BND_CLASS or BND_STRUCT declaration.
struct bnd_struct {
    const char *name;
    bnd_class *parent; // NULL for a struct
    size_t size;
    size_t alignment;
    const bnd_field *fields; // without the inherited ones
    size_t field_count;
};

typedef struct bnd_private_link {
    struct bnd_private_link *next; // in the same bucket of a hash table
    uint64_t hash;
} bnd_private_link;

typedef struct bnd_private_class_state {
    const bnd_object *defaults; // the class default object
    uint32_t id;                // 0 until the class is first used
    uint16_t inline_bin;        // which cursor creates instances inline; 0 if none may
    uint16_t quick_bin;         // the same, for those that only need their hooks run as well
    void *type;                 // the library's record, once the default object is complete
    bnd_class *runtime_parent;  // set if the class was derived at run time
    bnd_private_link link;      // in the table of class names
} bnd_private_class_state;

// Its members are private; see the bnd_class_ functions.
struct bnd_class {
    const char *bnd_name;
    const bnd_struct *(*bnd_describe)(void);
    const void *bnd_hooks;
    bnd_private_class_state bnd_state;
};

BND_API extern bnd_class bnd_object_bnd_class;

typedef struct bnd_private_cursor {
    uint64_t *free; // one word of a chunk's bitmap of free slots
    char *base;     // the slot of that word's lowest bit
    char *next;     // its lowest free slot, worked out ahead so that no store waits for it
    size_t slot_size;
} bnd_private_cursor;

typedef struct bnd_private_scope {
    struct bnd_private_scope *enclosing;
    const char *site;          // "file:line"
    bnd_object **const *slots; // the variables' addresses, then NULL
} bnd_private_scope;

typedef struct bnd_private_thread_state {
    bnd_private_cursor *cursors; // one for each bin
    bnd_private_scope *scope;    // the innermost
    uint32_t inline_bins;        // how many of the cursors inline creation may use
    bool attached;               // whether the collector knows this thread
} bnd_private_thread_state;

BND_API extern __thread bnd_private_thread_state bnd_private_thread
    __attribute__((tls_model("initial-exec")));

typedef struct bnd_private_signal_set {
    uint8_t watch_all; // the collector must hear of every store
    bool stop;         // guards should give way
    bool step_due;
} bnd_private_signal_set;

BND_API extern bnd_private_signal_set bnd_private_signals;

#ifdef __cplusplus
}
#endif

#endif
