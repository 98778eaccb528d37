// All twenty forms of C++'s new and delete, under their mangled names and without the C++ library.
// They save each call one or two jumps through that library.
#include "shim.h"

#include "new_failure.h"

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

struct form {
    const char *name;
    void *_Atomic hidden;
};

// An alignment of 0 is for the forms that take none, and so is a tag of NULL.
static NOINLINE void *new_again(struct form *form, size_t size, size_t alignment, const void *tag) {
    void *hidden = new_hidden_form(&form->hidden, form->name);
    if (hidden) {
        // A form ignores the arguments that it does not take.
        return ((void *(*)(size_t, uintptr_t, const void *))hidden)(
            size, alignment ? alignment : (uintptr_t)tag, tag);
    }
    void *block = NULL;
    while (!(block = heap_aligned_alloc(alignment, size)) && new_call_handler()) {
    }
    if (!block && !tag) {
        new_throw_bad_alloc();
    }
    return block;
}

// Goes to the heap if `direct`, and to the hidden form if not or if that fails. Only that form can
// catch what a new_handler, or a form of the program's own, throws.
#define RETURN_NEW(symbol, direct, size, alignment, tag)                 \
    static struct form form = {.name = (symbol)};                        \
    void *block = (direct) ? heap_aligned_alloc(alignment, size) : NULL; \
    return likely(block) ? block : new_again(&form, size, alignment, tag)

static NOINLINE void *new_slowly(size_t size) {
    RETURN_NEW("_Znwm", true, size, 0, NULL);
}

REPLACEABLE(NEW, void *, our_new, size_t size) {
    void *block = cache_try_malloc(size);
    return likely(block) ? block : new_slowly(size);
}

REPLACEABLE(NEW_ARRAY, void *, our_new_array, size_t size) {
    return NEW(size);
}

REPLACEABLE(NEW_ALIGNED, void *, our_new_aligned, size_t size, size_t alignment) {
    RETURN_NEW("_ZnwmSt11align_val_t", true, size, alignment, NULL);
}

REPLACEABLE(NEW_ARRAY_ALIGNED, void *, our_new_array_aligned, size_t size, size_t alignment) {
    return NEW_ALIGNED(size, alignment);
}

EXPORT(void *, _ZnwmRKSt9nothrow_t, size_t size, const void *tag) {
    RETURN_NEW(__func__, is_ours(NEW, our_new), size, 0, tag);
}

EXPORT(void *, _ZnamRKSt9nothrow_t, size_t size, const void *tag) {
    RETURN_NEW(__func__, is_ours(NEW, our_new) && is_ours(NEW_ARRAY, our_new_array), size, 0, tag);
}

EXPORT(void *, _ZnwmSt11align_val_tRKSt9nothrow_t, size_t size, size_t alignment, const void *tag) {
    RETURN_NEW(__func__, is_ours(NEW_ALIGNED, our_new_aligned), size, alignment, tag);
}

EXPORT(void *, _ZnamSt11align_val_tRKSt9nothrow_t, size_t size, size_t alignment, const void *tag) {
    RETURN_NEW(__func__,
               is_ours(NEW_ALIGNED, our_new_aligned) &&
                   is_ours(NEW_ARRAY_ALIGNED, our_new_array_aligned),
               size, alignment, tag);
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
