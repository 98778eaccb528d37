// All twenty forms of C++'s new and delete, under their mangled names and without the C++ library.
// They save each call one or two jumps through that library.
#include "shim.h"

#include "allocator/message.h"

#include <dlfcn.h>
#include <link.h>

#define NEW _Znwm
#define NEW_ARRAY _Znam
#define NEW_ALIGNED _ZnwmSt11align_val_t
#define NEW_ARRAY_ALIGNED _ZnamSt11align_val_t
#define DELETE _ZdlPv
#define DELETE_ARRAY _ZdaPv
#define DELETE_ALIGNED _ZdlPvSt11align_val_t
#define DELETE_ARRAY_ALIGNED _ZdaPvSt11align_val_t

// A program may replace any of these eight, and the standard has the forms that build on one call
// the program's version. Defining them as aliases keeps the compiler from calling ours directly.
BND_API void *NEW(size_t size);
BND_API void *NEW_ARRAY(size_t size);
BND_API void *NEW_ALIGNED(size_t size, size_t alignment);
BND_API void *NEW_ARRAY_ALIGNED(size_t size, size_t alignment);
BND_API void DELETE(void *block);
BND_API void DELETE_ARRAY(void *block);
BND_API void DELETE_ALIGNED(void *block, size_t alignment);
BND_API void DELETE_ARRAY_ALIGNED(void *block, size_t alignment);

#define REPLACEABLE(name, type, ours, ...) \
    ALIAS(name, ours);                     \
    __attribute__((used)) static type ours(__VA_ARGS__)

INLINE bool is_ours(const void *bound, const void *ours) {
    // The compiler takes two names for two functions, and would answer for the loader.
    __asm__("" : "+r"(bound));
    return bound == ours;
}

static void *form_in_module(const struct link_map *module, const char *name) {
    void *handle = *module->l_name ? dlopen(module->l_name, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    void *form = handle ? dlsym(handle, name) : NULL;
    if (handle) {
        dlclose(handle);
    }
    Dl_info found;
    Dl_info ours;
    return form && dladdr(form, &found) && dladdr(&misuse_secret, &ours) &&
                   found.dli_fbase != ours.dli_fbase
               ? form
               : NULL;
}

// The form that ours hides, which knows new_handler and bad_alloc. The C++ library of a plugin
// that was opened privately is not among the next libraries.
static NOINLINE void *hidden_form(const char *name) {
    void *form = dlsym(RTLD_NEXT, name);
    for (const struct link_map *module = _r_debug.r_map; module && !form; module = module->l_next) {
        form = form_in_module(module, name);
    }
    if (!form) {
        message_fail("operator new has no memory, and no C++ library to throw bad_alloc with");
    }
    return form;
}

static NOINLINE void *new_slowly(size_t size) {
    void *block = heap_malloc(size);
    return likely(block) ? block : ((typeof(&NEW))hidden_form("_Znwm"))(size);
}

REPLACEABLE(NEW, void *, our_new, size_t size) {
    void *block = cache_try_malloc(size);
    return likely(block) ? block : new_slowly(size);
}

REPLACEABLE(NEW_ARRAY, void *, our_new_array, size_t size) {
    return NEW(size);
}

REPLACEABLE(NEW_ALIGNED, void *, our_new_aligned, size_t size, size_t alignment) {
    void *block = heap_aligned_alloc(alignment, size);
    return likely(block)
               ? block
               : ((typeof(&NEW_ALIGNED))hidden_form("_ZnwmSt11align_val_t"))(size, alignment);
}

REPLACEABLE(NEW_ARRAY_ALIGNED, void *, our_new_array_aligned, size_t size, size_t alignment) {
    return NEW_ALIGNED(size, alignment);
}

// C cannot catch what a new_handler or the program's own form throws; the hidden form does.
static void *new_nothrow(bool base_is_ours, size_t size, const void *tag, const char *name) {
    void *block = base_is_ours && is_ours(NEW, our_new) ? heap_malloc_inline(size) : NULL;
    return likely(block) ? block : ((void *(*)(size_t, const void *))hidden_form(name))(size, tag);
}

static void *new_aligned_nothrow(bool base_is_ours, size_t size, size_t alignment, const void *tag,
                                 const char *name) {
    void *block = base_is_ours && is_ours(NEW_ALIGNED, our_new_aligned)
                      ? heap_aligned_alloc(alignment, size)
                      : NULL;
    return likely(block)
               ? block
               : ((void *(*)(size_t, size_t, const void *))hidden_form(name))(size, alignment, tag);
}

EXPORT(void *, _ZnwmRKSt9nothrow_t, size_t size, const void *tag) {
    return new_nothrow(true, size, tag, __func__);
}

EXPORT(void *, _ZnamRKSt9nothrow_t, size_t size, const void *tag) {
    return new_nothrow(is_ours(NEW_ARRAY, our_new_array), size, tag, __func__);
}

EXPORT(void *, _ZnwmSt11align_val_tRKSt9nothrow_t, size_t size, size_t alignment, const void *tag) {
    return new_aligned_nothrow(true, size, alignment, tag, __func__);
}

EXPORT(void *, _ZnamSt11align_val_tRKSt9nothrow_t, size_t size, size_t alignment, const void *tag) {
    return new_aligned_nothrow(is_ours(NEW_ARRAY_ALIGNED, our_new_array_aligned), size, alignment,
                               tag, __func__);
}

REPLACEABLE(DELETE, void, our_delete, void *block) {
    heap_free_inline(block);
}

REPLACEABLE(DELETE_ARRAY, void, our_delete_array, void *block) {
    DELETE(block);
}

REPLACEABLE(DELETE_ALIGNED, void, our_delete_aligned, void *block, size_t alignment) {
    (void)alignment;
    heap_free_inline(block);
}

REPLACEABLE(DELETE_ARRAY_ALIGNED, void, our_delete_array_aligned, void *block, size_t alignment) {
    DELETE_ALIGNED(block, alignment);
}

// The sized forms. The nothrow ones are the same, with a tag where the size would be.
EXPORT(void, _ZdlPvm, void *block) {
    if (likely(is_ours(DELETE, our_delete))) {
        heap_free_inline(block);
    } else {
        DELETE(block);
    }
}

EXPORT(void, _ZdaPvm, void *block) {
    DELETE_ARRAY(block);
}

ALIAS(_ZdlPvRKSt9nothrow_t, _ZdlPvm);
ALIAS(_ZdaPvRKSt9nothrow_t, _ZdaPvm);

EXPORT(void, _ZdlPvmSt11align_val_t, void *block, size_t size, size_t alignment) {
    (void)size;
    DELETE_ALIGNED(block, alignment);
}

EXPORT(void, _ZdaPvmSt11align_val_t, void *block, size_t size, size_t alignment) {
    (void)size;
    DELETE_ARRAY_ALIGNED(block, alignment);
}

EXPORT(void, _ZdlPvSt11align_val_tRKSt9nothrow_t, void *block, size_t alignment) {
    DELETE_ALIGNED(block, alignment);
}

EXPORT(void, _ZdaPvSt11align_val_tRKSt9nothrow_t, void *block, size_t alignment) {
    DELETE_ARRAY_ALIGNED(block, alignment);
}
