// What keeps objects alive, and how to end one early. Include <binned/objects.h> instead.
#ifndef BND_OBJECTS_ROOTS_H
#define BND_OBJECTS_ROOTS_H

#include <binned/objects/types.h>

#ifdef __cplusplus
extern "C" {
#endif

// Being a root is a flag: one removal undoes any number of additions. Both ignore NULL, and need
// no guard.
#define bnd_root_add(object) bnd_private_root_add(object, BND_PRIVATE_SITE)
BND_API void bnd_root_remove(void *object);

// Keeps an object alive until it is released. Only bnd_handle_get needs a guard.
// A zeroed handle is empty, and every function accepts it.
typedef struct bnd_handle {
    uint64_t id;        // 0 if the handle is empty
    uint32_t bnd_class; // these two tell a second release, and name its class
    uint32_t bnd_era;
} bnd_handle;

// The handle is empty for NULL, and if memory ran out.
#define bnd_hold(object) bnd_private_hold(object, BND_PRIVATE_SITE)
// Also empty if the object is gone.
#define bnd_weak_pin(weak) bnd_private_weak_pin(weak, BND_PRIVATE_SITE)
// Keeps alive whatever `callback` reports with bnd_trace. Stores into what it reports need no
// barrier. It runs inside collections, and must do nothing but report.
#define bnd_hold_callback(callback, context) \
    bnd_private_hold_callback(callback, context, BND_PRIVATE_SITE)
// NULL once the object is killed.
BND_API void *bnd_handle_get(bnd_handle handle);
// Returns the same handle, which now takes one more release.
BND_API bnd_handle bnd_retain(bnd_handle handle);
BND_API void bnd_release(bnd_handle handle);

// Keeps alive whatever these pointer variables hold, from here to the end of the block.
#define BND_SCOPE(...) BND_PRIVATE_SCOPE(BND_PRIVATE_FRESH, __VA_ARGS__)

// longjmp skips the ends of blocks. Take a mark before setjmp, and unwind to it before longjmp.
static inline void *bnd_scope_mark(void) {
    return bnd_private_thread.scope;
}

static inline void bnd_scope_unwind(void *mark) {
    bnd_private_thread.scope = (bnd_private_scope *)mark;
}

// What this thread creates between these two lives until shutdown, and collections skip it.
BND_API void bnd_permanent_begin(void);
BND_API void bnd_permanent_end(void);

// What this thread creates from here on stays alive, and hidden from other threads' lookups and
// iteration, until it is published or cancelled. Cancelling kills it.
BND_API void bnd_loading_begin(void);
BND_API void bnd_loading_publish(void);
BND_API void bnd_loading_cancel(void);

// Declares the object and all that it contains garbage. Weak handles, lookups and iteration lose
// them at once; the collector sets references to them to NULL, then destroys them. Ignores NULL.
BND_API void bnd_kill(void *object);
// False for NULL, and for an object that is killed or being destroyed.
BND_API bool bnd_alive(const void *object);

// Makes the object and all that it contains, or the listed objects, live and die as one. Objects
// that are permanent or in another cluster are left out. Returns false if memory ran out.
BND_API bool bnd_cluster_create(void *outer);
BND_API bool bnd_cluster_create_from(void *const *objects, size_t count);
// Makes the members of this object's cluster ordinary again.
BND_API void bnd_cluster_dissolve(void *member);

typedef void bnd_root_callback(void *context, bnd_tracer *tracer);

BND_API void bnd_private_root_add(void *object, const char *site);
BND_API bnd_handle bnd_private_hold(void *object, const char *site);
BND_API bnd_handle bnd_private_weak_pin(bnd_weak weak, const char *site);
BND_API bnd_handle bnd_private_hold_callback(bnd_root_callback *callback, void *context,
                                             const char *site);
BND_API void bnd_private_thread_attach(void);

#define BND_PRIVATE_SCOPE_SLOT(variable) BND_PRIVATE_SLOT(variable),
#define BND_PRIVATE_SCOPE(frame, ...)                                                 \
    bnd_object **const BND_PRIVATE_JOIN(frame, _slots)[] = {                          \
        BND_PRIVATE_EACH(BND_PRIVATE_SCOPE_SLOT, __VA_ARGS__) NULL};                  \
    __attribute__((cleanup(bnd_private_scope_end))) bnd_private_scope frame = {       \
        bnd_private_thread.scope, BND_PRIVATE_SITE, BND_PRIVATE_JOIN(frame, _slots)}; \
    bnd_private_scope_begin(&(frame))

static inline void bnd_private_scope_begin(bnd_private_scope *scope) {
    if (BND_PRIVATE_UNLIKELY(!bnd_private_thread.attached)) {
        bnd_private_thread_attach();
    }
#ifndef __clang_analyzer__ // which does not know that the cleanup function takes this back
    bnd_private_thread.scope = scope;
#endif
    (void)scope;
}

static inline void bnd_private_scope_end(bnd_private_scope *scope) {
    bnd_private_thread.scope = scope->enclosing;
}

#ifdef __cplusplus
}
#endif

#endif
