#include "new_failure.h"

#include "allocator/message.h"

#include <dlfcn.h>
#include <link.h>

// Referring to these makes the linker export the program's own copies.
extern __attribute__((weak)) void (*_ZSt15get_new_handlerv(void))(void);
extern __attribute__((weak)) void *__cxa_allocate_exception(size_t size);
extern __attribute__((weak, noreturn)) void __cxa_throw(void *exception, const void *type,
                                                        void (*destroy)(void *));
extern __attribute__((weak)) const char _ZTISt9bad_alloc[];
extern __attribute__((weak)) const void *const _ZTVSt9bad_alloc[];

static bool is_in_shim(const void *function) {
    static const char here;
    Dl_info theirs;
    Dl_info ours;
    return dladdr(function, &theirs) && dladdr(&here, &ours) && theirs.dli_fbase == ours.dli_fbase;
}

static void *form_in_module(const struct link_map *module, const char *name) {
    void *handle = *module->l_name ? dlopen(module->l_name, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    void *form = handle ? dlsym(handle, name) : NULL;
    if (handle) {
        dlclose(handle);
    }
    return form && !is_in_shim(form) ? form : NULL;
}

void *new_hidden_form(void *_Atomic *found, const char *name) {
    void *form = relaxed_load(found);
    if (!form && (form = dlsym(RTLD_NEXT, name))) {
        relaxed_store(found, form);
    }
    // The C++ library of a plugin that was opened privately is not among the next libraries. It may
    // be closed again, so it is not remembered.
    for (const struct link_map *module = _r_debug.r_map; module && !form; module = module->l_next) {
        form = form_in_module(module, name);
    }
    return form;
}

bool new_call_handler(void) {
    void (*handler)(void) = _ZSt15get_new_handlerv ? _ZSt15get_new_handlerv() : NULL;
    if (handler) {
        handler();
    }
    return handler != NULL;
}

void new_throw_bad_alloc(void) {
    if (!__cxa_allocate_exception || !__cxa_throw || !_ZTISt9bad_alloc || !_ZTVSt9bad_alloc) {
        message_fail("operator new is out of memory");
    }
    // The whole object is a pointer into its virtual table, past the offset and the type.
    const void **exception = __cxa_allocate_exception(sizeof *exception);
    *exception = &_ZTVSt9bad_alloc[2];
    __cxa_throw(exception, _ZTISt9bad_alloc, NULL);
}
