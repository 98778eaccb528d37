// Replaces the forms of new and delete that the link line keeps, and prints which of them each
// standard form ends in. The standard says that a form left alone calls the simpler ones.
#include "cxx_forms.h"

#include <cstdio>
#include <cstdlib>

static void *traced_new(const char *name, std::size_t size) {
    std::printf(" -> %s", name);
    return size < 1000 ? aligned_alloc(static_cast<std::size_t>(WIDE), 1024) : nullptr;
}

static void *or_throw(void *block) {
    return block ? block : throw std::bad_alloc();
}

static void traced_delete(const char *name, void *block) {
    std::printf(" -> %s", name);
    std::free(block);
}

// The test gives these the operators' own names with --defsym, so one object serves every mix.
#define REPLACEMENT_NEW(name)                     \
    extern "C" void *name(std::size_t size) {     \
        return or_throw(traced_new(#name, size)); \
    }
#define REPLACEMENT_DELETE(name)        \
    extern "C" void name(void *block) { \
        traced_delete(#name, block);    \
    }
REPLACEMENT_NEW(own_new)
REPLACEMENT_NEW(own_array_new)
REPLACEMENT_NEW(own_aligned_new)
REPLACEMENT_NEW(own_aligned_array_new)
REPLACEMENT_DELETE(own_delete)
REPLACEMENT_DELETE(own_array_delete)
REPLACEMENT_DELETE(own_sized_delete)
REPLACEMENT_DELETE(own_aligned_delete)
REPLACEMENT_DELETE(own_aligned_array_delete)

int main() {
    for (const form_pair &form : form_pairs) {
        std::printf("%s:", form.name);
        form.release(form.allocate(100), 100);
        // The replacements refuse this size.
        try {
            void *block = form.allocate(2000);
            std::printf(block ? " block" : " null");
            form.release(block, 2000);
        } catch (const std::bad_alloc &) {
            std::printf(" bad_alloc");
        }
        std::printf("\n");
    }
    return 0;
}
